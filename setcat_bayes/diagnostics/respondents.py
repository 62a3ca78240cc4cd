"""The fit of persons, ratees and raters, and raters' response styles."""

import numpy as np
import pandas as pd

from setcat_bayes.diagnostics.beliefs import Beliefs
from setcat_bayes.diagnostics.fit import dispersion_z, fit_table, is_noisy
from setcat_bayes.diagnostics.significance import Mask, discoveries, upper_tail
from setcat_bayes.diagnostics.straight_lining import straight_lining
from setcat_bayes.diagnostics.sums import means
from setcat_bayes.irt.response import Floats

type Findings = tuple[pd.DataFrame, dict[str, Mask]]

# The chance that each test flags someone who answers as the model says.
MISFIT_ALPHA = 0.005
STRAIGHT_LINING_ALPHA = 0.005
STYLE_ALPHA = 0.001
FALSE_ALARMS = {
    "straight_lining": STRAIGHT_LINING_ALPHA,
    "misfit": MISFIT_ALPHA,
    "central_tendency": STYLE_ALPHA,
    "extremity": STYLE_ALPHA,
}
_LEAST_STYLE = 0.1  # excess share of answers


def person_findings(beliefs: Beliefs) -> Findings:
    person = beliefs.answers.respondent
    fit = fit_table(beliefs, person.index, len(person), people=True)
    return fit.set_index(person.ids), {"misfit": _misfits(fit)}


def ratee_findings(beliefs: Beliefs) -> Findings:
    ratee = beliefs.answers.responses.ratee
    assert ratee is not None
    fit = fit_table(beliefs, ratee.index, len(ratee), people=True)
    misfit = discoveries(upper_tail(fit["fit_z"].to_numpy())) & is_noisy(fit)
    return fit.set_index(ratee.ids), {"misfit": misfit}


def rater_findings(beliefs: Beliefs) -> Findings:
    """A rater gets one word: the one that explains the answers best."""
    answers, rater = beliefs.answers, beliefs.answers.respondent
    fit = fit_table(beliefs, rater.index, len(rater), people=True)
    top = answers.bank.n_categories[:, None] - 1
    category = np.arange(top.max() + 1)
    midpoint = top[answers.item, 0] / 2
    style = dispersion_z(beliefs, rater.index, len(rater), people=True, centre=midpoint)
    middle = _excess_share(beliefs, (np.abs(2 * category - top) <= 1) & (top > 1))
    ends = _excess_share(beliefs, ((category == 0) | (category == top)) & (top > 1))
    flat_share, flat_p = straight_lining(beliefs)

    flat = flat_p < STRAIGHT_LINING_ALPHA
    extreme = (upper_tail(style) < STYLE_ALPHA) & (ends >= _LEAST_STYLE) & ~flat
    misfit = _misfits(fit) & ~flat & ~(extreme & (style > fit["fit_z"].to_numpy()))
    central = (upper_tail(-style) < STYLE_ALPHA) & (middle >= _LEAST_STYLE) & ~flat & ~misfit
    table = fit.assign(
        central_tendency=middle, extremity=ends, style_z=style, straight_lining=flat_share
    )
    faults = {"misfit": misfit, "central_tendency": central, "extremity": extreme & ~misfit}
    return table.set_index(rater.ids), {"straight_lining": flat} | faults


def _misfits(fit: pd.DataFrame) -> Mask:
    return (upper_tail(fit["fit_z"].to_numpy()) < MISFIT_ALPHA) & is_noisy(fit)


def _excess_share(beliefs: Beliefs, counted: Mask) -> Floats:
    """Each rater's share of answers in the ``counted`` categories, less the share predicted."""
    answers, weights = beliefs.answers, counted.astype(float)
    predicted = np.einsum(
        "nk,nk->n", beliefs.prediction.probabilities, weights.take(answers.item, axis=0)
    )
    excess = weights[answers.item, answers.category] - predicted
    return means(answers.respondent.index, excess, len(answers.respondent))
