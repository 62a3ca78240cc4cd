"""The top of the report, which is also how a notebook shows a fit."""

from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from setcat_bayes.bank import Bank
from setcat_bayes.bank.display import describe
from setcat_bayes.data import Responses
from setcat_bayes.data.wording import counted
from setcat_bayes.diagnostics import Diagnostics
from setcat_bayes.report.tables import number
from setcat_bayes.report.verdict import judge, unusual_respondents


def _with_code(text: str) -> Markup:
    parts = text.split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if place % 2 else escape(part)
        for place, part in enumerate(parts)
    )


TEMPLATES = Environment(
    loader=PackageLoader("setcat_bayes.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"with_code": _with_code, "number": number}
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def render_summary(
    bank: Bank, responses: Responses, diagnostics: Diagnostics, sampling: Mapping[str, Any]
) -> str:
    """An HTML fragment with the verdict, the key figures and what to do next."""
    opening = overview(bank, responses, diagnostics, sampling)
    return TEMPLATES.get_template("summary.html").render(opening)


def overview(
    bank: Bank, responses: Responses, diagnostics: Diagnostics, sampling: Mapping[str, Any]
) -> dict[str, Any]:
    people = {"person": responses.person, "ratee": responses.ratee, "rater": responses.rater}
    counts = [counted(len(responses), "rating" if bank.is_rating else "answer")]
    counts += [counted(len(ids), noun) for noun, ids in people.items() if ids is not None]
    described = describe(bank)
    return {
        "verdict": judge(bank, responses, diagnostics, sampling),
        "subject": described[0].upper() + described[1:],
        "counts": counts,
        "key_figures": _key_figures(bank, diagnostics, sampling),
        "complete": "curves" in diagnostics.tables,
    }


def _key_figures(
    bank: Bank, diagnostics: Diagnostics, sampling: Mapping[str, Any]
) -> list[tuple[str, str, str]]:
    """Each as its name, its value and a remark."""
    reliability = diagnostics["reliability"]["reliability"][: 1 if bank.is_rating else None]
    ends = dict.fromkeys(number(value) for value in (reliability.min(), reliability.max()))
    people = "raters" if bank.is_rating else "persons"
    unusual = sum(map(len, unusual_respondents(diagnostics).values()))
    scored = "of ratees' scores" if bank.is_rating else "of persons' scores"
    checks = {"ESS": ("min_ess_bulk", 0), "R-hat": ("max_rhat", 3)}
    measured = {name: number(sampling.get(key), digits) for name, (key, digits) in checks.items()}
    remark = " · ".join(f"{name} {value}" for name, value in measured.items() if value)
    if sampling.get("method") == "laplace":
        remark = "Laplace approximation"
    return [
        ("Fit", "Converged" if sampling.get("converged") else "Not converged", remark),
        ("Reliability", "–".join(ends) or "unknown", scored),
        ("Flagged items", f"{len(diagnostics.flagged_items):,}", f"of {len(bank.items):,}"),
        (f"Unusual {people}", f"{unusual:,}", f"of {len(diagnostics[people]):,}"),
    ]
