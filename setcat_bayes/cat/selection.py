"""Choose the next item from a criterion's scores, under content and exposure constraints.

An assembler says which items can come next without breaking the blueprint. Among those, the
choice goes by tier (the unit in progress, exposure, content still owed) and then by score.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from setcat_bayes.cat.chance import Chance, Purpose
from setcat_bayes.cat.constraints.assembly import assembler_for
from setcat_bayes.cat.constraints.balancing import balancer_for
from setcat_bayes.cat.constraints.compiling import compile_constraints
from setcat_bayes.cat.delivery import Delivery
from setcat_bayes.cat.exposure import ExposureControl
from setcat_bayes.cat.pool import Pool
from setcat_bayes.cat.progress import CLOSED, GIVEN, OPEN, RESERVED, Mask, Progress
from setcat_bayes.cat.ranking import best_candidate, fill_merit
from setcat_bayes.cat.slots import CalibrationSlots
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats

# Tiers, in units of the balancing method's preference for a content area.
_ON_PACE, _OWED, _HELD_BACK = 2.0, 4.0, 8.0


class Selector:
    def __init__(self, pool: Pool, settings: Delivery, chance: Chance) -> None:
        self._pool, self._settings, self._chance = pool, settings, chance
        self.constraints = constraints = compile_constraints(pool, settings)
        self._assembler = assembler_for(constraints)
        self._balancer = balancer_for(settings.balancing, constraints, chance)
        self._keeps_pace = settings.stops_early and constraints.has_shares
        self.start = np.where(constraints.usable, OPEN, CLOSED).astype(np.uint8)
        self.counts = np.zeros(len(pool), dtype=np.int64)  # kept only if something reads them
        self.exposure: ExposureControl | None = None
        if settings.max_exposure is not None or settings.exposure_probabilities is not None:
            self.exposure = ExposureControl(pool, settings, chance, self.counts)
        self._slots: CalibrationSlots | None = None
        if settings.calibration_slots:
            self._slots = CalibrationSlots(
                pool, settings.calibration_slots, constraints.length, self.counts
            )
            self._check_new_items()
        self.remembers = self._assembler.remembers  # a choice depends on earlier shadow tests
        self.is_plain = (
            not constraints.labels and not self.exposure and not self._slots and settings.top_n == 1
        )
        self._no_reluctance = np.zeros(len(pool))

    def cautions(self) -> Iterator[str]:
        """Settings that the blueprint will overrule."""
        settings = self._settings
        cap = settings.max_exposure
        if cap is not None and not self._assembler.allows_exposure(cap, settings.calibration_slots):
            yield (
                f"max_exposure={cap:g} cannot hold for every item: the length and the blueprint "
                "need some more often, and they win. Add items, or raise max_exposure."
            )
        if (settings.target_sd or settings.min_gain) and self.constraints.needs_full_length():
            yield (
                "No test can stop early for precision, because the minimum counts fill its whole "
                "length. Give ranges or shares in place of exact quotas."
            )

    def prepare(self, progress: Progress) -> None:
        """Draw a session's exposure lots and fill its calibration slots, before its first item."""
        if progress.given or self.is_plain:
            return
        if self.exposure is not None:
            self.exposure.draw_lots(progress)
        if self._slots is not None:
            wanted = ~self.constraints.excluded
            if self.exposure is not None:
                wanted &= ~self.exposure.capped()
            self._slots.reserve(progress, wanted, self._assembler.admit)

    def choose(self, progress: Progress, scores: Floats, *, hurry: bool) -> int:
        """The next item, or -1 if none can keep the blueprint.

        ``hurry`` favours the content still owed, so that a precise enough test can end.
        """
        merit = np.empty(len(self._pool))
        fill_merit(scores, progress.standing, merit)
        reluctance = self.exposure.reluctance(progress) if self.exposure else self._no_reluctance
        tier = -_HELD_BACK * reluctance
        if self._balancer is not None:
            merit, favoured = self._balancer(progress, merit)
            tier += favoured
        unit = self.constraints.open_unit(progress.given)
        if self._balancer is not None and self._assembler.looks_ahead:
            objective = self._in_order_of_preference(progress, merit, tier, unit)
        else:
            objective = merit
        candidates = self._assembler.candidates(progress, objective, reluctance)
        if hurry:
            tier += _OWED * self.constraints.owed(progress.given)
        if self._keeps_pace:
            tier += _ON_PACE * self.constraints.on_pace(progress.given)
        waiting = sorted(progress.slots or (), key=(progress.slots or {}).__getitem__)
        if unit is not None:
            waiting_in_unit = [item for item in waiting if unit[item]]
            if waiting_in_unit or (candidates & unit).any():
                candidates, waiting = candidates & unit, waiting_in_unit
        if waiting and progress.slots and progress.slots[waiting[0]] <= len(progress.given):
            return waiting[0]
        item = self._among_the_best(progress, merit, tier, candidates)
        return waiting[0] if item < 0 and waiting else item

    def give(self, progress: Progress, item: int) -> None:
        if not self.is_plain:
            self.counts[item] += 1
            if self._slots is not None:
                self._slots.give(progress, item)
            unit = self.constraints.open_unit(progress.given)
            if unit is not None and not unit[item]:
                progress.standing[unit & (progress.standing < RESERVED)] = CLOSED
        progress.standing[item] = GIVEN
        progress.given.append(item)

    def force(self, progress: Progress, item: int) -> None:
        """Give an item that the caller chose."""
        if progress.shadow is not None and item not in progress.shadow:
            progress.shadow = None
        self.give(progress, item)

    def satisfied(self, progress: Progress) -> bool:
        """Whether the items given so far keep the blueprint, as a test that ends here."""
        return self.is_plain or not self.constraints.breaches(progress.given)

    def finish(self, progress: Progress) -> None:
        if self._slots is not None:
            self._slots.release(progress)
        progress.release()

    def reopen(self, progress: Progress) -> None:
        progress.standing = self.start.copy()
        progress.standing[progress.given] = GIVEN

    def state(self) -> dict[str, Any]:
        return {
            "counts": self.counts.tolist(),
            "exposure": self.exposure and self.exposure.state(),
            "slots": self._slots and self._slots.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.counts[:] = state["counts"]
        if self.exposure is not None:
            self.exposure.restore(state["exposure"])
        if self._slots is not None:
            self._slots.restore(state["slots"])

    def _among_the_best(
        self, progress: Progress, merit: Floats, tier: Floats, candidates: Mask
    ) -> int:
        best = best_candidate(merit, tier, candidates)
        if self._settings.top_n == 1 or best < 0:
            return best
        peers = np.flatnonzero(candidates & (tier == tier[best]))
        top = peers[np.argsort(-merit[peers], kind="stable")[: self._settings.top_n]]
        lot = self._chance.uniform(progress.number, len(progress.given), Purpose.TOP_N, 1)[0]
        return int(top[int(lot * len(top))])

    def _in_order_of_preference(
        self, progress: Progress, merit: Floats, tier: Floats, unit: Mask | None
    ) -> Floats:
        """An objective under which each of a heuristic's favourites outweighs all later ones."""
        keys = [-merit, -tier, *([] if unit is None else [~unit]), progress.standing >= RESERVED]
        favourites = np.lexsort(keys)[:8]
        objective = merit * (2.0**-8 / self.constraints.length)
        objective[favourites] += 2.0 ** -np.arange(1.0, len(favourites) + 1)
        return objective

    def _check_new_items(self) -> None:
        for item in range(self._pool.n_calibrated, len(self._pool)):
            if self.constraints.excluded[item]:
                continue
            if not self._assembler.admit(Progress(0, [], self.start.copy()), item, thorough=True):
                raise InputError(
                    f"new_items: the blueprint leaves no room for {self._pool.items[item]!r}. "
                    "Give it the attributes that the rules count, or loosen the rules."
                )
