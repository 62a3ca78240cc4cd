"""The responses of a batch, checked and split into its groups."""

from dataclasses import replace

import numpy as np
import pandas as pd

from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.data import Factor, Responses, read_table
from setcat_bayes.data.formats import Source
from setcat_bayes.data.limits import require_within
from setcat_bayes.data.wording import listed
from setcat_bayes.errors import InputError
from setcat_bayes.workflow.calibrate import checked_responses

MAX_GROUPS = 2_000


def read_groups(
    responses: Source | dict[str, Source],
    by: str | None,
    items: Source | None,
    persons: Source | None,
    spec: ModelSpec,
) -> dict[str, Responses]:
    """Each group's responses, from its own table or from its part of one table."""
    if isinstance(responses, dict) and by is None:
        if not responses:
            raise InputError("The batch has no responses. Name a file for each group.")
        require_within("The batch", len(responses), MAX_GROUPS, "groups")
        groups = {str(name): _read(spec, responses[name], items, persons) for name in responses}
    elif not isinstance(responses, dict) and by is not None:
        groups = _read_by(by, spec, responses, items, persons)
    else:
        raise InputError(
            "A batch takes either one table of responses and the column to split it `by`, "
            "or a table of responses for each group."
        )
    answered = {item for group in groups.values() for item in group.item.ids}
    if unknown := [item for item in spec.exclude if item not in answered]:
        raise InputError(f"No group has an item {listed(unknown)} to leave out.")
    return groups


def _read_by(
    by: str, spec: ModelSpec, responses: Source, items: Source | None, persons: Source | None
) -> dict[str, Responses]:
    if by in (spec.group, *spec.facets, *spec.covariates):
        raise InputError(f"{by!r} is the same within a group, so the model cannot use it as well.")
    in_persons = persons is not None and read_table(persons, encoding=spec.data.encoding).find(by)
    if not in_persons:
        spec = ModelSpec.resolve(spec, data={"facets": (*spec.data.facets, by)})
    return _split(_read(spec, responses, items, persons), in_persons or by)


def _read(
    spec: ModelSpec, source: Source, items: Source | None, persons: Source | None
) -> Responses:
    """The spec's excluded items stay in: each calibration leaves them out, and records that."""
    whole = spec.model_copy(update={"exclude": ()})
    return checked_responses(source, whole, items=items, persons=persons)


def _split(responses: Responses, by: str) -> dict[str, Responses]:
    if responses.person is None:
        group = responses.facets[by]
        responses = replace(
            responses, facets={k: v for k, v in responses.facets.items() if k != by}
        )
    else:
        group = _group_of_answers(responses.person, responses.covariates, by)
    require_within(f"The column {by!r}", len(group), MAX_GROUPS, "groups")
    entries = np.split(np.argsort(group.index, kind="stable"), group.counts.cumsum()[:-1])
    return {
        name: responses.select(own).compact()
        for name, own in zip(group.ids, entries, strict=True)
        if len(own)
    }


def _group_of_answers(person: Factor, covariates: pd.DataFrame | None, by: str) -> Factor:
    if covariates is None or by not in covariates:
        raise InputError(f"The column {by!r} holds names or addresses. Split by another.")
    if (blank := covariates[by].isna().to_numpy() & (person.counts > 0)).any():
        raise InputError(
            f"{by!r} is blank for person {listed(person.ids[blank])}. "
            "Give each a group, or remove their answers."
        )
    return Factor.of(covariates[by].iloc[person.index])
