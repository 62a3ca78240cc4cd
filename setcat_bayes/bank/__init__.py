"""The calibrated item bank, its file, and exchange with other programs."""

from setcat_bayes.bank.bank import Bank
from setcat_bayes.bank.parameters import Parameters
from setcat_bayes.bank.population import Regression, Term
from setcat_bayes.bank.timing import Timing, estimate_timing

__all__ = ["Bank", "Parameters", "Regression", "Term", "Timing", "estimate_timing"]
