"""What every method needs of the bank and the settings: priors, facets and tables."""

import math

from setcat_bayes.bank import Bank
from setcat_bayes.cat.rating.session import Key
from setcat_bayes.cat.rating.settings import CampaignSettings
from setcat_bayes.irt.curves import Curves
from setcat_bayes.irt.evaluation import STEP, normaliser_table, table_grid
from setcat_bayes.irt.response import mean_step_logits
from setcat_bayes.scoring.arrays import own
from setcat_bayes.scoring.rating_design import level_places
from setcat_bayes.scoring.rating_priors import DRIFT, EarlierScores, Populations, RatingPriors


class Context:
    def __init__(self, bank: Bank, settings: CampaignSettings) -> None:
        self.bank, self.settings = bank, settings
        self.populations = populations = Populations.of(bank)
        priors = settings.priors or RatingPriors()
        self._ratees, self._raters = EarlierScores(priors.ratees), EarlierScores(priors.raters)
        self.rater_variance = settings.rater_variance or populations.rater
        self.interaction_variance = populations.interaction
        self._places = level_places(bank)

        widest = math.sqrt(max(populations.ratee, self.rater_variance))
        reach = min(max(8.0, 5 * widest), 24.0)  # of an estimate from its prior's mean
        self.profile_nodes = 2 * round(reach / STEP) + 1
        centres = [populations.ratee_mean, *(mean for mean, _ in priors.ratees.values())]
        intercepts = own(bank.values.intercepts)
        self._grid = table_grid(intercepts, bank.n_categories, max(map(abs, centres)) + 2 * reach)
        self._intercepts = intercepts
        self.normalisers = normaliser_table(self._grid, intercepts, bank.n_categories)

        # An error common to all items moves every ratee alike; the rest blurs single items.
        self.location_variance, self._item_sd = 0.0, None
        if bank.draws is not None:
            locations = mean_step_logits(bank.draws.intercepts, bank.n_categories)
            common = locations.mean(axis=1, keepdims=True)
            self.location_variance = float(common.var())
            self._item_sd = (locations - common).std(axis=0)

    def curves(self, *, uncertain: bool = False) -> Curves:
        item_sd = self._item_sd if uncertain else None
        return Curves.of(self._grid, self._intercepts, self.bank.n_categories, item_sd)

    def ratee_prior(self, ratee: str) -> tuple[float, float]:
        """The mean and variance."""
        if (earlier := self._ratees.get(ratee)) is None:
            return self.populations.ratee_mean, self.populations.ratee
        return earlier[0], earlier[1] ** 2 + DRIFT**2 * self.populations.ratee

    def leniency_prior(self, rater: str) -> tuple[float, float]:
        """The mean and variance of minus the harshness."""
        if (earlier := self._raters.get(rater)) is None:
            return 0.0, self.rater_variance
        return -earlier[0], earlier[1] ** 2 + DRIFT**2 * self.rater_variance

    def facet_terms(self, key: Key) -> tuple[float, tuple[tuple[str, str], ...], float]:
        """What the levels known to the bank add to ``eta``; the new levels, and their variance."""
        effects = self.bank.values.facet_effects
        if effects is None:
            return 0.0, (), 0.0
        offset, new_levels, variance = 0.0, [], 0.0
        for (name, places), level in zip(self._places.items(), key[2:], strict=False):
            if level in places:
                offset -= float(effects[places[level]])
            elif level is not None:
                new_levels.append((name, level))
                variance += self.populations.facets[name]
        return offset, tuple(new_levels), variance
