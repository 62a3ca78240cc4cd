"""A platform's QTI item results as answers, skips and late codes."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

from setcat_bayes.data import Code, Scale
from setcat_bayes.data.spec import as_code
from setcat_bayes.data.wording import quoted
from setcat_bayes.service.refusals import Conflict, Refusal
from setcat_bayes.service.served import ServedTest
from setcat_bayes.service.sittings import MAX_SECONDS, MAX_TEXT, Sitting


class Lenient(BaseModel):
    """Platforms send much that an engine has no use for."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True, str_max_length=2_000_000)


def _folded(status: Any) -> Any:
    return status.lower() if isinstance(status, str) else status


class Value(Lenient):
    value: str | None = None


class Variable(Lenient):
    identifier: str
    value: list[Value] | None = None


class CandidateResponse(Lenient):
    value: list[Value] | None = None


class ResponseVariable(Variable):
    candidateResponse: CandidateResponse | list[Value] | None = None


class ItemResult(Lenient):
    identifier: str
    datestamp: datetime
    sessionStatus: Annotated[
        Literal["initial", "pendingsubmission", "pendingresponseprocessing", "final"],
        BeforeValidator(_folded),
    ]
    responseVariables: list[ResponseVariable] | None = None
    outcomeVariables: list[Variable] | None = None

    def variable(self, name: str) -> str | None:
        """The first value of the variable with this name, in any letter case."""
        for variable in [*(self.outcomeVariables or ()), *(self.responseVariables or ())]:
            values = variable.value or getattr(variable, "candidateResponse", None)
            values = values.value if isinstance(values, CandidateResponse) else values
            if variable.identifier.upper() == name and values and values[0].value:
                return values[0].value
        return None


class AssessmentResult(Lenient):
    itemResult: list[ItemResult] = []


class Results(Lenient):
    assessmentResult: AssessmentResult


def xml_name(text: str) -> str:
    """An NCName: a character that may not stand where it does is written ``_xHHHH_``."""
    forbidden = r"^[^A-Za-z_]|[^A-Za-z0-9_.-]|_(?=x[0-9A-F]{4,6}_)"
    return re.sub(forbidden, lambda match: f"_x{ord(match[0]):04X}_", text)


def submit(
    test: ServedTest, sitting: Sitting, results: list[ItemResult], items: Mapping[str, str]
) -> None:
    """Take in each item's latest submitted result: all of them, or none if one is refused."""
    sittings, pool = test.sittings, test.engine.pool
    latest: dict[str, ItemResult] = {}
    for result in sorted(results, key=_time):
        if result.identifier not in items:
            raise Refusal(f"there is no item {quoted(result.identifier)}.", "itemResult.identifier")
        if result.sessionStatus in ("final", "pendingresponseprocessing"):
            latest[items[result.identifier]] = result

    scores = {item: _score(r, pool.scales[pool.index[item]]) for item, r in latest.items()}
    given = {answer.item for answer in sitting.session.answers}
    pending, codes = sitting.item, {}
    for item, score in scores.items():
        if item != pending and item not in given:
            raise Conflict(f"{quoted(item)} was not given.", "itemResult.identifier")
        if score is None:
            continue
        sittings.check(item, score)
        if item != pending and sittings.needs_code(sitting, item, score):
            codes[item] = score

    for item, score in codes.items():
        sittings.code(sitting, item, score)
    if pending not in latest:
        return
    result, score = latest[pending], scores[pending]
    seconds = _seconds(result) or sittings.seconds_taken(sitting)
    by_hand = pending in test.engine.human_coded
    text = (result.variable("RESPONSE") or "")[:MAX_TEXT] or None if by_hand else None
    if score is not None or (by_hand and (text or result.sessionStatus != "final")):
        sittings.answer(sitting, pending, score, seconds, text)
    elif result.sessionStatus == "final":
        sittings.skip(sitting, pending, seconds)


def _time(result: ItemResult) -> datetime:
    return result.datestamp.replace(tzinfo=result.datestamp.tzinfo or UTC)


def _score(result: ItemResult, scale: Scale) -> Code | None:
    """SCORE is the item's code, except where the codes are options and it counts credit."""
    if result.sessionStatus != "final":
        return None
    score, response = result.variable("SCORE"), result.variable("RESPONSE")
    if len(scale.codes) == scale.n_categories and all(isinstance(c, int) for c in scale.codes):
        return None if score is None else as_code(score)
    if response is not None and as_code(response) in scale.codes:
        return as_code(response)
    if score is None:
        return None
    if as_code(score) not in scale.categories:
        raise Refusal(
            f"item {quoted(result.identifier)} scores 0 to {scale.n_categories - 1}.", "SCORE"
        )
    return scale.code_for(int(as_code(score)))


def _seconds(result: ItemResult) -> float | None:
    try:
        seconds = float(result.variable("DURATION") or "nan")
    except ValueError:
        return None
    return seconds if 0 < seconds <= MAX_SECONDS else None
