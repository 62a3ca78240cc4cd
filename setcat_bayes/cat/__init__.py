"""Adaptive tests and rating campaigns from a calibrated bank, without PyMC."""

from typing import TYPE_CHECKING

from setcat_bayes.lazy import on_first_use

if TYPE_CHECKING:
    from setcat_bayes.cat.adaptive import AdaptiveSession as AdaptiveSession
    from setcat_bayes.cat.adaptive import AdaptiveSettings as AdaptiveSettings
    from setcat_bayes.cat.adaptive import AdaptiveTest as AdaptiveTest
    from setcat_bayes.cat.campaign import RatingCampaign as RatingCampaign
    from setcat_bayes.cat.engine import Engine as Engine
    from setcat_bayes.cat.loading import load_test as load_test
    from setcat_bayes.cat.loading import read_test as read_test
    from setcat_bayes.cat.session import Answer as Answer
    from setcat_bayes.cat.session import Estimate as Estimate
    from setcat_bayes.cat.session import Session as Session
    from setcat_bayes.cat.session import WrongItemError as WrongItemError

# Names load on first use, so that each engine loads only its own kernels.
_HOMES = {
    "AdaptiveSession": "adaptive",
    "AdaptiveSettings": "adaptive",
    "AdaptiveTest": "adaptive",
    "Answer": "session",
    "Engine": "engine",
    "Estimate": "session",
    "RatingCampaign": "campaign",
    "Session": "session",
    "WrongItemError": "session",
    "load_test": "loading",
    "read_test": "loading",
}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
