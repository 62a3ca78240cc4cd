"""Booklet designs for field trials."""

from setcat_bayes.booklets.balanced import balanced_booklets
from setcat_bayes.booklets.design import Design
from setcat_bayes.booklets.linked import linked_forms

__all__ = ["Design", "balanced_booklets", "linked_forms"]
