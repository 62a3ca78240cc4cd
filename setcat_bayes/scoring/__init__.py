"""People's posteriors given a bank: scores, plausible values and group means."""

from typing import TYPE_CHECKING

from setcat_bayes.lazy import on_first_use

if TYPE_CHECKING:
    from setcat_bayes.scoring.draws import PersonDraws as PersonDraws
    from setcat_bayes.scoring.draws import draw_persons as draw_persons
    from setcat_bayes.scoring.persons import Scorer as Scorer
    from setcat_bayes.scoring.persons import score_persons as score_persons
    from setcat_bayes.scoring.results import Scores as Scores
    from setcat_bayes.scoring.scores import score as score

# Names load on first use, so that an adaptive test imports only the kernels that it needs.
_HOMES = {
    "PersonDraws": "draws",
    "Scorer": "persons",
    "Scores": "results",
    "draw_persons": "draws",
    "score": "scores",
    "score_persons": "persons",
}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)
