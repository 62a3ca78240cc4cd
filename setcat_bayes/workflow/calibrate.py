"""From a user's tables to a `Fit`."""

from pathlib import Path
from typing import Any

from setcat_bayes.calibration.anchors import anchor_bank
from setcat_bayes.calibration.spec import RATING_KEYS, TEST_KEYS, ModelSpec
from setcat_bayes.data import DataSpec, Responses, Source, describe, read_responses
from setcat_bayes.errors import InputError
from setcat_bayes.progress import Progress
from setcat_bayes.workflow.fit import Fit


def calibrate(
    responses: Source | Responses,
    model: str | Path | ModelSpec | None = None,
    *,
    items: Source | None = None,
    persons: Source | None = None,
    progress: bool = True,
    **spec: Any,
) -> Fit:
    """Calibrate an item bank from ratings or test answers.

    Parameters
    ----------
    responses, items, persons
        Paths or DataFrames. ``responses`` is long or wide.
    model
        ``"mfrsm"``, ``"1pl"``, ``"2pl"``, ``"3pl"``, ``"gpcm"`` or a TOML spec. By default the
        data decide.
    progress
        Whether to print what was understood, and a progress bar.
    **spec
        Any key of a spec, such as ``method``, ``interaction``, ``seed``, ``group`` or ``data``.
    """
    resolved = ModelSpec.resolve(model, **spec)
    checked = checked_responses(responses, resolved, items=items, persons=persons)
    with Progress(progress) as reporter:
        reporter.say(describe(checked))
        return Fit.of(checked, resolved, reporter)


def checked_responses(
    source: Source | Responses, spec: ModelSpec, *, items: Source | None, persons: Source | None
) -> Responses:
    """Read the responses as ``spec`` says, and refuse a spec of the other kind."""
    if isinstance(source, Responses):
        if items is not None or persons is not None:
            raise InputError("Checked responses already hold their items and persons tables.")
        responses = source
    else:
        anchors = anchor_bank(spec)
        responses = read_responses(
            source,
            items=items,
            persons=persons,
            spec=reading_spec(spec),
            scales=anchors.scale_of if anchors else None,
        )
    if spec.exclude:
        responses = responses.without(spec.exclude)
    if not len(responses):
        raise InputError("No answers are left to calibrate.")
    _require_same_kind(responses, spec)
    return responses


def reading_spec(spec: ModelSpec) -> DataSpec:
    """The spec's ``data`` table, with every facet of the model among its columns."""
    facets = tuple(dict.fromkeys([*spec.data.facets, *spec.facets]))
    return spec.data.model_copy(update={"facets": facets})


def _require_same_kind(responses: Responses, spec: ModelSpec) -> None:
    wrong = spec.differs(TEST_KEYS if responses.is_rating else RATING_KEYS)
    if spec.model is not None and (spec.model == "mfrsm") != responses.is_rating:
        wrong.append(f"the model {spec.model}")
    if spec.interaction == "on" and not responses.is_rating:
        wrong.append("interaction")
    if wrong:
        found, other = (
            (
                "ratings (they have a ratee column)",
                "tests, which have the columns person,item,score",
            )
            if responses.is_rating
            else ("answers to a test", "ratings, which have the columns rater,ratee,item,score")
        )
        raise InputError(f"These responses are {found}, but {wrong[0]} is for {other}.")
    if spec.reference_group is not None and spec.group is None:
        raise InputError("reference_group needs group: the column that holds the groups.")
