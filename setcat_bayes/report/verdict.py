"""Can I use this bank? The answer in plain words, and what to do next."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from setcat_bayes.bank import Bank
from setcat_bayes.data import Responses
from setcat_bayes.data.wording import counted, listed
from setcat_bayes.diagnostics import Diagnostics, dif, respondents
from setcat_bayes.diagnostics.dropping import is_widespread
from setcat_bayes.diagnostics.significance import upper_tail

RELIABLE = 0.7
_POSITION_MATTERS = 0.2  # logits, from the first position to the last
_SHARE_MATTERS = 0.02  # of persons or raters
_SURPRISE = 0.001  # the chance that anyone sound fits as badly as the worst
_LEEWAY = 2  # the tests of short patterns are approximate, and may flag this much more
_NAMED = 6
_DROP = (
    "`setcat refit DIR --drop-flagged --out NEW` calibrates the rest again, and "
    "`setcat export` takes `--drop-flagged` too."
)


class Level(IntEnum):
    NOTE = 0
    CAUTION = 1
    FAULT = 2
    STOP = 3


@dataclass(frozen=True)
class Advice:
    """``action`` marks code with backticks and holds no user's text; ``names`` is plain text."""

    level: Level
    finding: str
    action: str
    section: str  # of the report
    names: str = ""


@dataclass(frozen=True)
class Verdict:
    level: Level
    headline: str
    reason: str
    advice: tuple[Advice, ...]

    def __str__(self) -> str:
        steps = (" ".join(filter(None, ("-", a.finding, a.names, a.action))) for a in self.advice)
        return "\n".join([f"{self.headline}. {self.reason}", *steps])


_ANSWERS = {
    Level.NOTE: (
        "You can use this bank",
        "The fit converged, and the checks found nothing that should hold you back.",
    ),
    Level.CAUTION: (
        "You can use this bank, with care",
        "The fit converged, but some findings bear on how the scores may be used.",
    ),
    Level.FAULT: (
        "Mend the items below before you use this bank",
        "The fit converged, but some items count against the trait that they should measure.",
    ),
    Level.STOP: (
        "Do not use these results",
        "The fit did not converge, so no bank was written. This page is for finding the cause.",
    ),
}


def judge(
    bank: Bank, responses: Responses, diagnostics: Diagnostics, sampling: Mapping[str, Any]
) -> Verdict:
    """The worst finding decides. ``sampling`` is the content of diagnostics.json."""
    found = [
        *_sampling(sampling),
        *_items(bank, diagnostics),
        *_dif(diagnostics),
        *_position(bank, diagnostics),
        *_precision(diagnostics),
        *_links(responses, diagnostics),
        *_respondents(bank, diagnostics),
        *_categories(diagnostics),
    ]
    found.sort(key=lambda advice: -advice.level)
    level = found[0].level if found else Level.NOTE
    if Level.NOTE < level < Level.STOP and (ids := diagnostics.items_to_drop):
        finding = f"You can also go on without {counted(len(ids), 'item')}."
        found.append(Advice(Level.NOTE, finding, _DROP, "items", _named(ids)))
    if level <= Level.CAUTION and "curves" in diagnostics.tables:
        use = "a rating campaign" if bank.is_rating else "an adaptive test"
        action = f"Score new answers with `setcat score`, or run {use} from `bank.json`."
        found.append(Advice(Level.NOTE, "The bank is ready.", action, "information"))
    return Verdict(level, *_ANSWERS[level], tuple(found))


def unusual_respondents(diagnostics: Diagnostics) -> dict[str, list[str]]:
    """The raters or persons by how they answered. Each has at most one of these words."""
    if "raters" not in diagnostics.tables:
        return {"misfit": diagnostics.flagged("persons", "misfit")}
    return {word: diagnostics.flagged("raters", word) for word in respondents.FALSE_ALARMS}


def _named(ids: list[str]) -> str:
    return listed(ids, _NAMED) + "."


def _verb(ids: list[str], noun: str, one: str, many: str) -> str:
    return f"{counted(len(ids), noun)} {one if len(ids) == 1 else many}"


def _beyond_chance(found: int, tested: int, rate: float) -> bool:
    expected = tested * rate
    return found > expected + 2.5 * math.sqrt(expected) + 0.5


def _sampling(sampling: Mapping[str, Any]) -> Iterator[Advice]:
    if not sampling.get("converged"):
        action = (
            "Look at the chains below. Mend any miskeyed items, try a simpler model, or raise "
            "`max_draws` in the spec's `[sampling]` table."
        )
        yield Advice(Level.STOP, "The sampler missed its targets.", action, "sampling")


def _items(bank: Bank, diagnostics: Diagnostics) -> Iterator[Advice]:
    dependent = "Scores look more precise than they are. Keep one item of each pair" + (
        "." if bank.is_rating else ", or give them one `unit` and set `testlets = true`."
    )
    misfit = "Compare the points with the curves, and reread the wording. " + (
        'If the items use the scale in different ways, set `thresholds = "item"`.'
        if bank.is_rating
        else "A freer model may help: `2pl` for `1pl`, or `3pl` where people guess."
    )
    words = {
        "miskeyed": (
            Level.FAULT,
            ("looks miskeyed", "look miskeyed"),
            "Abler people do worse than others. Correct the `key` and calibrate again.",
        ),
        "unreversed": (
            Level.FAULT,
            ("looks unreversed", "look unreversed"),
            "High answers go with low answers elsewhere. Set `reverse` in the items table and "
            "calibrate again.",
        ),
        "dependent": (Level.CAUTION, ("depends on another", "depend on one another"), dependent),
        "misfit": (Level.CAUTION, ("does not fit the model", "do not fit the model"), misfit),
        "weak": (
            Level.CAUTION,
            ("measures next to nothing", "measure next to nothing"),
            "Check the key and the wording, or do without.",
        ),
        "no_answers": (
            Level.CAUTION,
            ("has no answers", "have no answers"),
            "These data say nothing about such items.",
        ),
    }
    for word, (level, verbs, action) in words.items():
        if ids := diagnostics.flagged("items", word):
            section = "dependence" if word == "dependent" else "curves"
            yield Advice(level, _verb(ids, "item", *verbs) + ".", action, section, _named(ids))


def _dif(diagnostics: Diagnostics) -> Iterator[Advice]:
    if not (ids := diagnostics.flagged("items", "dif")):
        return
    table = diagnostics["dif"]
    tested = table.loc[table["estimable"], "item"].nunique()
    flagged = table[table["flagged"]]
    clear = (flagged["p"] * tested < dif.ALPHA) | flagged["nonuniform"]
    how = "differently for equally able groups."
    if clear.any() or _beyond_chance(len(ids), tested, dif.ALPHA):
        finding = f"{_verb(ids, 'item', 'works', 'work')} {how}"
        action = "Have the content and any translations reviewed before you compare those groups."
        if is_widespread(table):
            action += " So many items differ widely that leaving them out would change the test."
        yield Advice(Level.CAUTION, finding, action, "dif", _named(ids))
    else:
        action = (
            f"Chance alone could give this many among {tested:,} items, and none stands out. "
            "Reread the wording, and keep any item in which you find no cause."
        )
        yield Advice(
            Level.NOTE, f"{counted(len(ids), 'item')} may work {how}", action, "dif", _named(ids)
        )


def _position(bank: Bank, diagnostics: Diagnostics) -> Iterator[Advice]:
    if "position" not in diagnostics.tables:
        return
    overall = diagnostics["position"].iloc[0]
    change = overall["effect"] * overall["span"]
    if overall["p"] < 0.01 and abs(change) >= _POSITION_MATTERS:
        way = "harder" if change > 0 else "easier"
        finding = f"An item is {abs(change):.2f} logits {way} at the end than at the start."
        action = "Rotate the order of the items, or shorten the questionnaire."
        if not bank.is_rating and bank.values.position_effect is None:
            action = "Set `position = true` in the spec, so that the bank allows for it."
        yield Advice(Level.CAUTION, finding, action, "position")


def _precision(diagnostics: Diagnostics) -> Iterator[Advice]:
    table = diagnostics["reliability"]
    rating = "facet" in table
    scored = table.iloc[:1] if rating else table
    low = scored[scored["reliability"] < RELIABLE]
    if len(low):
        finding = f"These scores have a reliability as low as {low['reliability'].min():.2f}."
        more = "more raters for each ratee" if rating else "more items, or an adaptive test,"
        action = f"That serves group comparisons. Use {more} before you judge individuals."
        names = _named(low["dimension"].tolist()) if len(scored) > 1 else ""
        yield Advice(Level.CAUTION, finding, action, "targeting", names)
    gaps = diagnostics["coverage"]
    gaps = gaps[gaps["attribute"].isna() & (gaps["gap"] != "")]
    if len(gaps):
        places = [
            word for word in ("low", "middle", "high") if gaps["gap"].str.contains(word).any()
        ]
        finding = f"The bank has little information in the {' and '.join(places)} range."
        names = _named(gaps["dimension"].tolist()) if len(scored) > 1 else ""
        yield Advice(Level.NOTE, finding, "Write new items for that range.", "information", names)


def _links(responses: Responses, diagnostics: Diagnostics) -> Iterator[Advice]:
    if ids := diagnostics.flagged("ratees", "disconnected"):
        finding = _verb(ids, "ratee", "is", "are") + " not linked to all others by shared raters."
        action = (
            "Comparisons across groups assume that their raters are equally harsh. Let some "
            "raters rate in more than one group."
        )
        yield Advice(Level.CAUTION, finding, action, "raters", _named(ids))
    elif responses.anonymous is not None and responses.anonymous.all():
        action = "Comparisons assume that every ratee has raters from the same population."
        yield Advice(Level.NOTE, "All raters are anonymous.", action, "ratees")
    if ids := diagnostics.flagged("ratees", "misfit"):
        finding = _verb(ids, "ratee", "has", "have") + " uneven ratings."
        action = "One score sums up such ratings poorly, so read them item by item."
        yield Advice(Level.NOTE, finding, action, "ratees", _named(ids))


def _respondents(bank: Bank, diagnostics: Diagnostics) -> Iterator[Advice]:
    noun = "rater" if bank.is_rating else "person"
    table = f"{noun}s"
    by_word = unusual_respondents(diagnostics)
    rate = sum(respondents.FALSE_ALARMS[word] for word in by_word) * _LEEWAY
    ids, tested = [name for names in by_word.values() for name in names], len(diagnostics[table])
    if not ids:
        return
    kinds = ", ".join(f"{len(v):,} {word.replace('_', ' ')}" for word, v in by_word.items() if v)
    finding = f"{len(ids):,} of {counted(tested, noun)} answered in an unusual way"
    finding += f" ({kinds})." if bank.is_rating else "."
    worst = upper_tail(diagnostics[table]["fit_z"].dropna().to_numpy()).min(initial=1.0)
    if worst * tested > _SURPRISE and not _beyond_chance(len(ids), tested, rate):
        yield Advice(Level.NOTE, finding, "Chance alone could give this many.", table)
        return
    level = Level.CAUTION if len(ids) > _SHARE_MATTERS * tested else Level.NOTE
    action = f"Chance does not explain them all. Read their answers; `{table}.csv` lists them."
    yield Advice(level, finding, action, table, _named(ids))


def _categories(diagnostics: Diagnostics) -> Iterator[Advice]:
    table = diagnostics["categories"]
    if ids := table.loc[table["disordered"], "item"].unique().tolist():
        finding = _verb(ids, "item", "has", "have") + " disordered thresholds."
        action = (
            "Some category is never the likeliest answer. The scores hold, but the scale may "
            "have more options than people use."
        )
        yield Advice(Level.NOTE, finding, action, "categories", _named(ids))
    if ids := table.loc[(table["n"] == 0) & table["share"].notna(), "item"].unique().tolist():
        finding = _verb(ids, "item", "has", "have") + " a category that nobody chose."
        action = "Its threshold rests mostly on the prior and the other items."
        yield Advice(Level.NOTE, finding, action, "categories", _named(ids))
