"""How much one answer is expected to tell, when its predictor is known only roughly."""

import math

from setcat_bayes.irt.normal import normal_rule
from setcat_bayes.irt.response import Floats, fill_probabilities
from setcat_bayes.jit import kernel

_NODES, _WEIGHTS = normal_rule(11)
_NOISE_NODES, _NOISE_WEIGHTS = normal_rule(5)


@kernel()
def divergence(
    mutual: bool,
    eta: float,
    variance: float,
    noise_variance: float,
    intercepts: Floats,
    n_categories: int,
    guessing: float,
    work: Floats,
) -> float:
    r"""Mutual information, or else posterior expected Kullback–Leibler information, in nats.

    With ``z ~ N(eta, variance)``, and ``p(z)`` the category probabilities averaged over a normal
    nuisance term, they are :math:`E\,KL(p(z) \| E\,p(z))` (Weissman, 2007) and
    :math:`E\,KL(p(\eta) \| p(z))` (Veldkamp and van der Linden, 2002).
    ``work`` is scratch of at least ``(3, n_categories)``.
    """
    here, reference, scratch = work[0], work[1], work[2]
    spread, noise = math.sqrt(variance), math.sqrt(noise_variance)
    for k in range(n_categories):
        reference[k] = 0.0
    if not mutual:
        _fill_averaged(eta, noise, intercepts, n_categories, guessing, reference, scratch)
    total = 0.0
    for node in range(len(_NODES)):
        at, weight = eta + spread * _NODES[node], _WEIGHTS[node]
        _fill_averaged(at, noise, intercepts, n_categories, guessing, here, scratch)
        for k in range(n_categories):
            log_p = math.log(max(here[k], 1e-300))
            if mutual:
                total += weight * here[k] * log_p
                reference[k] += weight * here[k]
            else:
                total -= weight * reference[k] * log_p
    for k in range(n_categories):
        total += (-1.0 if mutual else 1.0) * reference[k] * math.log(max(reference[k], 1e-300))
    return max(total, 0.0)


@kernel()
def _fill_averaged(
    eta: float,
    noise: float,
    intercepts: Floats,
    n_categories: int,
    guessing: float,
    out: Floats,
    scratch: Floats,
) -> None:
    if noise == 0.0:
        fill_probabilities(eta, intercepts, n_categories, guessing, out)
        return
    for k in range(n_categories):
        out[k] = 0.0
    for node in range(len(_NOISE_NODES)):
        at = eta + noise * _NOISE_NODES[node]
        fill_probabilities(at, intercepts, n_categories, guessing, scratch)
        for k in range(n_categories):
            out[k] += _NOISE_WEIGHTS[node] * scratch[k]
