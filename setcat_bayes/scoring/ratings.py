"""Final scores of ratees and raters against a bank."""

from dataclasses import replace

from setcat_bayes.bank import Bank
from setcat_bayes.data import Responses
from setcat_bayes.errors import InputError
from setcat_bayes.scoring.rating_bayes import posterior_scores
from setcat_bayes.scoring.rating_design import Evaluations
from setcat_bayes.scoring.rating_jml import jml_scores
from setcat_bayes.scoring.rating_priors import EarlierScores, PriorSource, RatingPriors
from setcat_bayes.scoring.rating_tables import RatingScores, tallied_scores
from setcat_bayes.scoring.rating_tallies import Tallies


def score_ratings(
    bank: Bank, responses: Responses, method: str = "bayes", priors: PriorSource = None
) -> RatingScores:
    """Score ratees and raters on the bank's scale.

    Parameters
    ----------
    method
        ``"bayes"``: posterior means and central 95% intervals, which allow for the bank's
        uncertainty, its rater-by-ratee effect and its facets. ``"jml"``: joint maximum likelihood.
    priors
        Earlier scores on the same scale: a `RatingScores`, a folder that holds ratees.csv and
        raters.csv, or one of those tables. Only ``"bayes"`` can use them.
    """
    if not (bank.is_rating and responses.is_rating):
        raise InputError("Ratees are scored from ratings and a rating bank, not from a test's.")
    if method not in ("bayes", "jml"):
        raise InputError(f"method must be 'bayes' or 'jml', got {method!r}.")
    if method == "jml" and priors is not None:
        raise InputError("Joint maximum likelihood uses no priors. Drop them, or use 'bayes'.")
    earlier = RatingPriors.read(priors)
    tallies, evaluations = Tallies.of(responses), Evaluations.of(bank, responses)
    notes = [
        f"The bank has the facet {name!r}, which some ratings do not give. They are taken to be "
        "at an average level, so their scores include the effect of their own."
        for name in bank.facets
        if name not in responses.facets or "" in responses.facets[name].ids
    ]
    del responses  # a campaign's are made for this call, and need not last through the solving
    if method == "bayes":
        estimates = posterior_scores(evaluations, earlier)
    else:
        estimates = jml_scores(evaluations, tallies.groups)
    scores = tallied_scores(bank, tallies, *estimates)
    for role, known in (("ratee", earlier.ratees), ("rater", earlier.raters)):
        if known:
            ids = getattr(scores, f"{role}s")[role]
            found = sum(map(bool, map(EarlierScores(known).get, ids)))
            notes.append(f"{found:,} of {len(ids):,} {role}s had an earlier score.")
    return replace(scores, notes=(*scores.notes, *notes))
