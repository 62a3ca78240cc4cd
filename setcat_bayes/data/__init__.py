"""Users' files to checked `Responses`."""

from setcat_bayes.data.responses import Factor, Responses
from setcat_bayes.data.scale import Code, Scale

__all__ = ["Code", "Factor", "Responses", "Scale"]
