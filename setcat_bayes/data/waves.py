"""Joining a new wave of responses to the earlier ones."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.data.people import anonymous_ids
from setcat_bayes.data.responses import Factor, Responses
from setcat_bayes.data.scale import Scale
from setcat_bayes.data.wording import counted, listed, quoted
from setcat_bayes.errors import InputError

WAVE = "calibration_wave"


def join_responses(earlier: Responses, later: Responses) -> Responses:
    """All the answers, with the earlier ids keeping their places and the new ones following.

    The waves are numbered "1", "2", ... under the name `WAVE`. In a test that is a covariate, and
    someone who comes again is a new person, "id (wave 2)", since ability may have changed. In
    ratings it is a facet, and ratees and named raters stay who they are.
    """
    if earlier.is_rating != later.is_rating:
        kinds = ("ratings", "answers to a test")[:: 1 if earlier.is_rating else -1]
        raise InputError(f"The earlier responses are {kinds[0]}, but the new ones are {kinds[1]}.")
    item = _joined(earlier.item, later.item)
    people = (_join_ratings if earlier.is_rating else _join_persons)(earlier, later)
    joined = Responses(
        item=item,
        category=np.concatenate([earlier.category, later.category]),
        scales=_scales(earlier, later),
        attributes=_attributes(earlier.attributes, later.attributes, item.ids),
        position=_measures(earlier, later, "position"),
        seconds=_measures(earlier, later, "seconds"),
        layout=later.layout,
        notes=(*later.notes, *people.pop("notes", ())),
        **people,
    )
    return joined.select(
        np.argsort(joined.evaluation.index * len(item) + item.index, kind="stable")
    )


def _joined(earlier: Factor, later: Factor) -> Factor:
    ids = earlier.ids.append(later.ids[~later.ids.isin(earlier.ids)]).rename(earlier.ids.name)
    return Factor(ids, np.concatenate([earlier.index, ids.get_indexer(later.ids)[later.index]]))


def _scales(earlier: Responses, later: Responses) -> tuple[Scale, ...]:
    scales = dict(zip(earlier.item.ids, earlier.scales, strict=True))
    for item, scale in zip(later.item.ids, later.scales, strict=True):
        if scales.setdefault(item, scale).category_of != scale.category_of:
            raise InputError(
                f"Item {quoted(item)} is coded differently in the two waves: {scales[item]} and "
                f"{scale}. Recode the new answers, or give the changed item a new id."
            )
    return tuple(scales.values())


def _attributes(earlier: pd.DataFrame, later: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    """The later table's word stands, except that an item cannot change its dimension."""
    columns = list(dict.fromkeys([*earlier, *later]))
    old, new = (f.reindex(index=ids, columns=columns).astype("str") for f in (earlier, later))
    joined = new.fillna(old)
    if "dimension" in joined:
        was, now = old["dimension"], joined["dimension"]
        if len(moved := ids[was.notna() & (was != now)]):
            raise InputError(
                f"The items table moves {listed(moved)} to another dimension. "
                "Restore the dimension, or calibrate afresh."
            )
        if now.isna().any() and now.nunique() > 1:
            raise InputError(
                f"No dimension is given for {listed(ids[now.isna()])}. List new items, with "
                "their dimensions, in an items table (--items)."
            )
        joined["dimension"] = now.ffill().bfill()
    return joined


def _measures(earlier: Responses, later: Responses, name: str) -> NDArray[np.float64] | None:
    parts = [(getattr(wave, name), len(wave)) for wave in (earlier, later)]
    if all(values is None for values, _ in parts):
        return None
    return np.concatenate([np.full(n, np.nan) if values is None else values for values, n in parts])


def _join_persons(earlier: Responses, later: Responses) -> dict[str, Any]:
    assert earlier.person is not None and later.person is not None
    old, new = (
        pd.DataFrame(index=person.ids) if wave.covariates is None else wave.covariates
        for wave, person in ((earlier, earlier.person), (later, later.person))
    )
    if WAVE not in old:
        old = old.assign(**{WAVE: "1"})
    wave = str(old[WAVE].nunique() + 1)
    ids = later.person.ids
    again = int(ids.isin(earlier.person.ids).sum())
    while (taken := ids.isin(earlier.person.ids) | ids.duplicated()).any():
        ids = ids.where(~taken, ids + f" (wave {wave})")
    person = _joined(earlier.person, replace(later.person, ids=ids))
    covariates = pd.concat([old, new.assign(**{WAVE: wave})]).astype("str").set_axis(person.ids)
    note = (
        f"{counted(again, 'person id')} of the new wave also occurred earlier. Each counts as a "
        f'new person, with "(wave {wave})" after the id.'
    )
    return {"person": person, "covariates": covariates, "notes": [note] * bool(again)}


def _join_ratings(earlier: Responses, later: Responses) -> dict[str, Any]:
    assert earlier.rater is not None and earlier.ratee is not None
    assert later.rater is not None and later.ratee is not None
    if differing := (set(earlier.facets) ^ set(later.facets)) - {WAVE}:
        raise InputError(f"Only one of the waves has the facet {listed(sorted(differing))}.")
    made_up = [
        np.zeros(len(rater), dtype=bool) if wave.anonymous is None else wave.anonymous
        for wave, rater in ((earlier, earlier.rater), (later, later.rater))
    ]
    ids = later.rater.ids.to_numpy(dtype=object, copy=True)
    taken = earlier.rater.ids.append(later.rater.ids[~made_up[1]])
    ids[made_up[1]] = anonymous_ids(int(made_up[1].sum()), taken)
    rater = _joined(earlier.rater, replace(later.rater, ids=pd.Index(ids, dtype="str")))

    def one_wave(number: int, size: int) -> Factor:
        return Factor(pd.Index([str(number)], name=WAVE), np.zeros(size, dtype=np.int64))

    waves = earlier.facets.get(WAVE, one_wave(1, len(earlier)))
    facets = {n: _joined(f, later.facets[n]) for n, f in earlier.facets.items() if n != WAVE}
    return {
        "rater": rater,
        "ratee": _joined(earlier.ratee, later.ratee),
        "anonymous": rater.ids.isin([*earlier.rater.ids[made_up[0]], *ids[made_up[1]]]),
        "facets": facets | {WAVE: _joined(waves, one_wave(len(waves) + 1, len(later)))},
    }
