"""Fit, DIF, reliability and predictive checks: tables, no plots."""

from setcat_bayes.diagnostics.dif import differential_functioning
from setcat_bayes.diagnostics.information import bank_information, coverage
from setcat_bayes.diagnostics.results import Diagnostics
from setcat_bayes.diagnostics.suite import diagnose

__all__ = ["Diagnostics", "bank_information", "coverage", "diagnose", "differential_functioning"]
