"""Bayesian calibration of item banks, and adaptive tests from them."""

from typing import TYPE_CHECKING

from setcat_bayes.lazy import on_first_use

__version__ = "0.1.0"

if TYPE_CHECKING:
    from setcat_bayes.bank import Bank as Bank
    from setcat_bayes.calibration.spec import ModelSpec as ModelSpec
    from setcat_bayes.data import read_responses as read_responses
    from setcat_bayes.diagnostics.loo import compare as compare
    from setcat_bayes.errors import InputError as InputError
    from setcat_bayes.errors import NotConvergedError as NotConvergedError
    from setcat_bayes.scoring import Scores as Scores
    from setcat_bayes.scoring import score as score
    from setcat_bayes.simulation.batch import calibrate_batch as calibrate_batch
    from setcat_bayes.simulation.study import simulate as simulate
    from setcat_bayes.workflow.calibrate import calibrate as calibrate
    from setcat_bayes.workflow.fit import Fit as Fit
    from setcat_bayes.workflow.update import update as update

# Names load on first use, so that the online module never pays for PyMC.
_HOMES = {
    "Bank": "bank",
    "Fit": "workflow.fit",
    "InputError": "errors",
    "ModelSpec": "calibration.spec",
    "NotConvergedError": "errors",
    "Scores": "scoring",
    "calibrate": "workflow.calibrate",
    "calibrate_batch": "simulation.batch",
    "compare": "diagnostics.loo",
    "read_responses": "data",
    "score": "scoring",
    "simulate": "simulation.study",
    "update": "workflow.update",
}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
