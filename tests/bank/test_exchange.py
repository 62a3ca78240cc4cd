"""Other programs' formats, against the formulas that their manuals give."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from setcat_bayes import Bank, InputError
from setcat_bayes.data import Scale
from setcat_bayes.simulation import generate_bank, generate_rating_bank
from tests.bank.samples import (
    AWKWARD_IDS,
    THETA,
    campus_bank,
    category_probabilities,
    described,
    from_step_logits,
    stack,
    survey_bank,
)

BANKS = {
    "dichotomous": lambda: generate_bank(6, model=["1pl", "2pl", "3pl"]),
    "rasch": lambda: generate_bank(6, model="1pl", units=1, unit_size=2, testlet_sd=0.5),
    "partial credit": lambda: generate_bank(6, model=["2pl", "gpcm"], first_code=1),
    "mixed": lambda: generate_bank(6, model=["1pl", "3pl", "gpcm"], position_effect=0.1),
    "rating scale": lambda: generate_rating_bank(6, rater_sd=0.7, interaction_sd=0.4, first_code=1),
    "own thresholds": lambda: generate_rating_bank(6, threshold_sd=0.4, ratee_sd=2),
    "survey": survey_bank,
}
HOLDS = {
    "mirt": list(BANKS),
    "table": list(BANKS),
    "catsim": ["dichotomous", "rasch"],
    "catr": ["dichotomous", "rasch", "partial credit", "rating scale", "own thresholds"],
    "testdesign": list(BANKS)[:-1],
    "facets": ["rasch", "rating scale", "own thresholds"],
}
T = THETA[:, None]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def imported(text, layout, **keywords):
    Path("given.txt").write_text(text)
    return Bank.from_table("given.txt", layout=layout, **keywords)


def assert_probabilities(bank, expected):
    assert len(expected) == len(bank.items)
    for j, theirs in enumerate(expected):
        np.testing.assert_allclose(category_probabilities(bank, j), theirs, atol=1e-9)


def four_parameters(a, b, c=0.0, d=1.0):
    right = c + (d - c) * expit(a * (THETA - b))
    return np.column_stack([1 - right, right])


@pytest.mark.parametrize(("to", "name"), [(to, name) for to in HOLDS for name in HOLDS[to]])
def test_a_round_trip_keeps_values_ids_codes_and_attributes(to, name):
    bank = BANKS[name]()
    attributes = bank.attributes.set_axis(AWKWARD_IDS).assign(theme="=A1")
    bank = Bank.from_values(
        bank.values, **described(bank, items=AWKWARD_IDS, attributes=attributes)
    )
    again = Bank.from_table(bank.export("out.csv", to=to).files[0], layout=to)
    for part in ("items", "item_models", "scales", "dimensions", "testlets", "position_centre"):
        assert getattr(again, part) == getattr(bank, part), part
    assert again.attributes["theme"].tolist() == ["=A1"] * 6
    for part, values in bank.values.present().items():
        if part not in ("coefficients", "group_covariance"):
            np.testing.assert_allclose(getattr(again.values, part), values, atol=1e-9)
    assert "'=1+1" in Path("out.items.csv").read_text()


@pytest.mark.parametrize(
    ("to", "name"), [(to, name) for to in HOLDS for name in BANKS if name not in HOLDS[to]]
)
def test_a_bank_that_a_format_cannot_hold_is_refused_whole(to, name):
    with pytest.raises(InputError, match=r"[Ee]xport to mirt"):
        BANKS[name]().export("out.csv", to=to)
    assert not list(Path().iterdir())


def test_whatever_a_table_does_not_hold_is_named():
    notes = " ".join(survey_bank().export("survey.csv", to="mirt").notes)
    for part in ("testlet", "position effect", "draws", "regression", "times", "'007', 'a, b; c'"):
        assert part in notes
    notes = " ".join(campus_bank().export("campus.csv", to="catr").notes)
    for part in ("spread of raters", "rater-by-ratee", "effects of 'course'"):
        assert part in notes


def test_one_file_in_the_way_stops_the_whole_export():
    Path("out.population.csv").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        generate_bank(2).export("out.csv", to="mirt")
    assert [path.name for path in Path().iterdir()] == ["out.population.csv"]


def test_mirt_export_follows_mirts_formulas():
    bank = BANKS["mixed"]()
    expected = []
    for _, row in pd.read_csv(bank.export("out.csv", to="mirt").files[0]).iterrows():
        if np.isnan(row["d"]):
            ak, d = (row.filter(regex=rf"^{stem}\d").to_numpy(float) for stem in ("ak", "d"))
            expected.append(softmax(ak * row["a1"] * T + d, axis=1))
        else:
            expected.append(four_parameters(row["a1"], -row["d"] / row["a1"], row["g"], row["u"]))
    assert_probabilities(bank, expected)


def test_mirt_tables_give_the_probabilities_that_mirt_printed():
    text = (
        '"","a1","d","g","u","ak0","ak1","ak2","ak3","d0","d1","d2","d3"\n'
        '"x",1.2,0.6,0.2,1,NA,NA,NA,NA,NA,NA,NA,NA\n"y",1.5,NA,NA,NA,0,1,2,3,0,1.5,1.5,-0.75\n'
    )
    bank = imported(text, "mirt")
    assert bank.items == ("x", "y")
    assert category_probabilities(bank, 0, [0.5])[0, 1] == pytest.approx(0.814820, abs=1e-6)
    printed = [0.028527, 0.270653, 0.572973, 0.127848]
    np.testing.assert_allclose(category_probabilities(bank, 1, [0.5])[0], printed, atol=1e-6)
    rating = imported(
        "a1,b1,b2,b3,c\n1,-2.990273,-1.886142,1.023133,-1.025322", "mirt", model="rsm"
    )
    printed = [0.01462384, 0.1720188, 0.6707681, 0.1425893]
    np.testing.assert_allclose(category_probabilities(rating, 0, [0.5])[0], printed, atol=1e-6)


def test_mirts_numbered_slopes_take_the_names_of_the_covariance():
    Path("cov.csv").write_text('"","math","art"\n"math",2,NA\n"art",0.5,1\n')
    bank = imported("item,a1,a2,d\nx,NA,1.5,0", "mirt", population="cov.csv")
    assert bank.attributes["dimension"].tolist() == ["art"]
    assert bank.values.covariance.tolist() == [[2, 0.5], [0.5, 1]]


@pytest.mark.parametrize("name", HOLDS["catr"])
def test_catr_export_follows_catrs_formulas_by_position(name):
    bank = BANKS[name]()
    export = bank.export("out.csv", to="catr")
    model = export.notes[0].split()[5].strip('"')
    formula = {
        "NULL": lambda row: four_parameters(*row),
        "PCM": lambda row: from_step_logits(T - row),
        "GPCM": lambda row: from_step_logits(row[0] * (T - row[1:])),
        "RSM": lambda row: from_step_logits(T - row[0] - row[1:]),
    }[model]
    rows = np.genfromtxt("out.csv", delimiter=",", skip_header=1)
    assert_probabilities(bank, [formula(row[~np.isnan(row)]) for row in rows])


@pytest.mark.parametrize(
    ("text", "keywords", "logits"),
    [
        ("lambdaj,delta1,delta2\n0.4,-1,1.5", {}, T - 0.4 - [-1, 1.5]),
        ("deltaj1,deltaj2,deltaj3\n0.4,-1,NA", {}, T - [0.4, -1]),
        ("alphaj,deltaj1,deltaj2,Group\n2,-1,1,art", {"metric": 1.7}, 3.4 * (T - [-1, 1])),
        ("V1,V2,V3\n2,-1,1", {"model": "GPCM"}, 2 * (T - [-1, 1])),
        ("V1,V2,V3,V4,V5\n2,-1,0,1,art", {}, 2 * (T + 1)),
    ],
)
def test_catr_matrices_are_converted(text, keywords, logits):
    assert_probabilities(imported(text, "catr", **keywords), [from_step_logits(logits)])


@pytest.mark.parametrize("row", [[0.5], [2, 0.5], [2, 0.5, 0.2], [2, 0.5, 0.2, 1, 0.37]])
def test_catsim_reads_columns_by_their_number(row):
    bank = Bank.from_table(np.array([row]), layout="catsim")
    assert_probabilities(bank, [four_parameters(*([1, *row] if len(row) == 1 else row[:4]))])


def pool_probabilities(model, p):
    if model in ("PC", "GPC"):
        return from_step_logits(T - p if model == "PC" else p[0] * (T - p[1:]))
    return four_parameters(*([1, *p] if model == "1PL" else p))


@pytest.mark.parametrize("name", ["mixed", "partial credit", "own thresholds"])
def test_testdesign_export_follows_its_formulas(name):
    bank = BANKS[name]()
    pool = pd.read_csv(bank.export("out.csv", to="testdesign").files[0], index_col=[0, 1])
    rows = [(model, row.dropna().to_numpy()) for (_, model), row in pool.iterrows()]
    assert_probabilities(bank, [pool_probabilities(*row) for row in rows])


def test_testdesign_gets_attributes_stimuli_and_errors():
    fixed = generate_bank(
        3, model=["2pl", "gpcm"], units=1, unit_size=2, attributes={"index": ["a"]}
    )
    bank = Bank.from_draws(stack(fixed.values), **described(fixed))
    bank.export("out.csv", to="testdesign")
    assert Path("out.attributes.csv").read_text().split()[:2] == ["ID,INDEX_,STID", "i1,a,u1"]
    assert Path("out.stimuli.csv").read_text().split() == ["STID", "u1"]
    errors = pd.read_csv("out.se.csv")
    assert (errors.isna() == pd.read_csv("out.csv").isna()).all(axis=None)
    assert errors["PAR3"][1] == pytest.approx(bank.item_summary["b2_sd"][1])


def test_a_testdesign_pool_comes_with_its_attributes():
    Path("attributes.csv").write_text("ID,STID,LEVEL\nB,S1,2\nA,,1\n")
    text = "ID,MODEL,PAR1,PAR2,PAR3\nA,3PL,1.2,-0.5,0.2\nB,5,2,-1,1\n"
    bank = imported(text, "testdesign", attributes="attributes.csv")
    expected = [four_parameters(1.2, -0.5, 0.2), from_step_logits(2 * (T - [-1, 1]))]
    assert_probabilities(bank, expected)
    assert bank.attributes.loc["B"].to_dict() == {"unit": "S1", "LEVEL": "2"}


ANCHORS = """Title = Essays; judged twice
Facets = 3 ; readers, writers, criteria
Inter-rater = 1
Positive = 2
Models =
?B,?B,1,RS1,1 ; R3
?,?,2-3,RS2,1
*
Rating (or partial credit) scale = RS1,R3,G,O
 1=weak,0,A ; a place-holder
 2=,-.75,A
 3=strong,.75,A
*
Rating (or partial credit) scale = RS2,R1,G,O
 0=,0,A
 1=,0,A
*
Labels =
1,Panel,A
1=first,1.5
2=second,-.5
*
2,Writers,A
1=w1,2
2=w2,-1
3=w3,2
*
3,Criteria,A
1\t=\tstyle,\t.4
2="grammar, spelling",-1.25,1
3=,0
*
Data =
1,1,1-3,2,1,0
"""


def test_facets_anchors_are_converted():
    bank = imported(ANCHORS, "facets")
    steps = [T - 0.4 - [-0.75, 0.75], T + 1.25, T]
    assert_probabilities(bank, [from_step_logits(logits) for logits in steps])
    assert bank.items == ("style", "grammar, spelling", "3")
    assert bank.scales[0] == Scale((1, 2, 3), (0, 1, 2), ("weak", "2", "strong"))
    values = bank.values
    assert [values.mean[0], values.covariance[0, 0], values.rater_sd**2] == pytest.approx(
        [0.5, 3, 2]
    )
    assert imported(ANCHORS, "facets", rater_sd=0.3).values.rater_sd == 0.3
    easiness = imported(ANCHORS.replace("Positive = 2", "Pos=2,3"), "facets")
    assert easiness.item_summary["delta"].tolist() == [-0.4, 1.25, 0]


def test_facets_export_in_full():
    table = pd.DataFrame({"item": ["clear", "a=b"], "delta": [0.5, -0.25]})
    Bank.from_table(table, thresholds=[-1, 1], first_code=1).export("out.txt", to="facets")
    assert Path("out.txt").read_bytes().decode().split("\r\n")[1:] == [
        "Facets = 3", "Positive = 1", "Noncenter = 1", "Models =", "?,?,?,S1", "*",
        "Rating scale = S1,R3,G,K", "1=,0,A", "2=,-1,A", "3=,1,A", "*", "Labels =",
        "1,Ratee", "; add the elements here", "*", "2,Rater", "; add the elements here", "*",
        "3,Item,A", "1=clear,0.5", "2=a_b,-0.25", "*", "Data =", "",
    ]  # fmt: skip


def test_facets_holds_further_facets_and_a_common_slope():
    campus = campus_bank()
    again = Bank.from_table(campus.export("campus.txt", to="facets").files[0], layout="facets")
    assert again.facets == campus.facets
    np.testing.assert_allclose(again.values.facet_effects, campus.values.facet_effects, atol=1e-9)
    bank = Bank.from_table(pd.DataFrame({"item": ["x", "y"], "a": 1.5, "b": [-1, 0.4]}))
    export = bank.export("out.txt", to="facets")
    again = Bank.from_table("out.txt", layout="facets")
    assert "1.5 times" in export.notes[1] and again.values.covariance[0, 0] == 2.25
    assert_probabilities(bank, [category_probabilities(again, j, 1.5 * THETA) for j in range(2)])


@pytest.mark.parametrize(
    ("layout", "text", "message"),
    [
        ("mirt", "item,a1,d1,d2\nx,1,1,-1", "graded item"),
        ("mirt", "item,a,b1,b2\nx,1,-1,1", "graded item"),
        ("mirt", "item,itemtype,a1,d1,d2\nx,graded,1,1,-1", "'graded' cannot be held"),
        ("mirt", "item,a1,d,g,u\nx,1,0,0.1,0.95", "upper asymptote u is 0.95"),
        ("mirt", "item,a1,d,g\nx,1,0,-1.4", "from 0 to below 1"),
        ("mirt", "item,a1,ak0,ak1,ak2,d0,d1,d2\nx,1,0,1.4,2,0,1,1", "nominal"),
        ("mirt", "item,a,b,c\nx,1,0,0.2", "Call a lower asymptote g"),
        ("catr", "a,b,c,d\n1,0,0,0.9", "upper asymptote d is 0.9"),
        ("catr", "alphaj,betaj1,betaj2\n1,-1,1", "graded or nominal"),
        ("catr", "V1,V2,V3\n1,-1,0.5", "name the model"),
        ("catsim", "1.2,0.5,0.1,1\n1.1,0,0.2,1", "numbers where its header should be"),
        ("catsim", "item,a1,d\nx,1.2,0.5", "another program"),
        ("testdesign", "ID,MODEL,PAR1,PAR2,PAR3\nx,GR,1,-1,1", "MODEL is 'GR'"),
        ("testdesign", "ID,MODEL,PAR1,PAR2,PAR3\nx,2PL,1,-1,0.2", "3 parameters do not fit"),
        ("facets", "item,b\nx,0", "not a Facets anchor file"),
        ("facets", ANCHORS[: ANCHORS.index("3=,0")], "cut short"),
        ("facets", ANCHORS.replace("3=,0", "3=x"), "line 31: item 'x' has no measure"),
        ("facets", ANCHORS.replace("?B,?B,1", "#,?,1"), "differ at most by item"),
        ("facets", ANCHORS.replace("1,RS1,1", "1,R3"), "no anchored thresholds"),
        ("facets", "Umean = 50,10\n" + ANCHORS, "not in logits"),
        ("facets", ANCHORS.replace("Criteria", "Aspects"), "--item-facet"),
    ],
)
def test_what_cannot_be_held_or_is_unclear_is_refused(layout, text, message):
    with pytest.raises(InputError, match=message):
        imported(text, layout)


@pytest.mark.slow
@settings(max_examples=300)
@given(
    start=st.integers(0, len(ANCHORS)),
    cut=st.integers(0, 9),
    insert=st.text("?*=,;-\n1 #", max_size=3),
)
def test_damaged_anchors_give_a_bank_or_a_message(tmp_path_factory, start, cut, insert):
    path = tmp_path_factory.getbasetemp() / "anchors.txt"
    path.write_text(ANCHORS[:start] + insert + ANCHORS[start + cut :])
    try:
        bank = Bank.from_table(path, layout="facets")
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert np.isfinite(bank.values.intercepts).all()


def test_the_commands_go_out_and_back(setcat):
    Path("trial").mkdir()
    (bank := BANKS["mixed"]()).save("trial/bank.json")
    bank.item_summary.assign(flags=["", "", "misfit", "", "", ""]).to_csv("trial/items.csv")
    status, printed = setcat("export", "trial", "--to", "catsim", "--out", "out.csv")
    assert status == 2 and "'i3', 'i6'" in printed
    drops = ["--drop-flagged", "--exclude", "i6"]
    status, printed = setcat(
        "export", "trial/bank.json", "--to", "catsim", "--out", "out.csv", *drops
    )
    assert status == 0 and "position effect" in printed
    status, printed = setcat("import", "out.csv", "--from", "catsim", "--out", "back.json")
    assert status == 0 and "Also read out.items.csv" in printed
    assert setcat("export", "trial", "--to", "bank", "--out", "less.json", *drops)[0] == 0
    assert Bank.load("back.json").items == Bank.load("less.json").items == ("i1", "i2", "i4", "i5")
    assert setcat("import", "out.csv", "--from", "catsim", "--out", "back.json")[0] == 2


def test_export_drops_only_what_the_items_table_advises(setcat):
    Path("trial").mkdir()
    (bank := BANKS["mixed"]()).save("trial/bank.json")
    advice = {"flags": ["dif", "", "misfit", "", "", ""], "drop": [i == "i3" for i in bank.items]}
    bank.item_summary.assign(**advice).to_csv("trial/items.csv")
    status, printed = setcat("export", "trial", "--to", "bank", "--out", "b.json", "--drop-flagged")
    assert status == 0 and "Flagged but kept: 'i1'" in printed
    assert set(bank.items) - set(Bank.load("b.json").items) == {"i3"}
