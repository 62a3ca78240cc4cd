"""How well each ratee is tied to the others through shared raters."""

import numpy as np
import pandas as pd

from setcat_bayes.data import components
from setcat_bayes.diagnostics.beliefs import Beliefs
from setcat_bayes.diagnostics.latent import Ratings
from setcat_bayes.diagnostics.sums import totals


def network_table(beliefs: Beliefs) -> pd.DataFrame:
    """``ratee, component, n_raters, linking_raters, links``.

    Components count from 1, the largest first; 0 is for a ratee with no ratings. A linking rater
    also rated someone else, and ``links`` counts those other evaluations.
    """
    responses, pairs = beliefs.answers.responses, beliefs.structure
    component = components(responses).ratee
    assert isinstance(pairs, Ratings) and responses.ratee is not None and component is not None
    size, others = len(responses.ratee), np.bincount(pairs.rater)[pairs.rater] - 1
    return pd.DataFrame(
        {
            "ratee": responses.ratee.ids,
            "component": component + 1,
            "n_raters": np.bincount(pairs.ratee, minlength=size),
            "linking_raters": np.bincount(pairs.ratee[others > 0], minlength=size),
            "links": totals(pairs.ratee, others, size).astype(int),
        }
    )
