"""Users' files to checked `Responses`."""

from typing import TYPE_CHECKING

from setcat_bayes.lazy import on_first_use

if TYPE_CHECKING:
    from setcat_bayes.data.connectivity import Components as Components
    from setcat_bayes.data.connectivity import components as components
    from setcat_bayes.data.formats import Source as Source
    from setcat_bayes.data.formats import read_table as read_table
    from setcat_bayes.data.layout import ROLES as ROLES
    from setcat_bayes.data.privacy import pseudonym as pseudonym
    from setcat_bayes.data.reading import read_responses as read_responses
    from setcat_bayes.data.responses import Factor as Factor
    from setcat_bayes.data.responses import Responses as Responses
    from setcat_bayes.data.scale import Code as Code
    from setcat_bayes.data.scale import Scale as Scale
    from setcat_bayes.data.side_tables import dimensions_of as dimensions_of
    from setcat_bayes.data.side_tables import read_items as read_items
    from setcat_bayes.data.spec import DataSpec as DataSpec
    from setcat_bayes.data.storage import load_responses as load_responses
    from setcat_bayes.data.storage import responses_digest as responses_digest
    from setcat_bayes.data.storage import save_responses as save_responses
    from setcat_bayes.data.summary import category_counts as category_counts
    from setcat_bayes.data.summary import describe as describe
    from setcat_bayes.data.table import Table as Table
    from setcat_bayes.data.waves import WAVE as WAVE
    from setcat_bayes.data.waves import join_responses as join_responses
    from setcat_bayes.data.writing import csv_bytes as csv_bytes
    from setcat_bayes.data.writing import write_csv as write_csv
    from setcat_bayes.data.writing import write_workbook as write_workbook

# Names load on first use, so that a bank's `Scale` does not bring in every reader.
_HOMES = {
    "Components": "connectivity",
    "components": "connectivity",
    "Source": "formats",
    "read_table": "formats",
    "ROLES": "layout",
    "pseudonym": "privacy",
    "read_responses": "reading",
    "Factor": "responses",
    "Responses": "responses",
    "Code": "scale",
    "Scale": "scale",
    "dimensions_of": "side_tables",
    "read_items": "side_tables",
    "DataSpec": "spec",
    "load_responses": "storage",
    "responses_digest": "storage",
    "save_responses": "storage",
    "category_counts": "summary",
    "describe": "summary",
    "Table": "table",
    "WAVE": "waves",
    "join_responses": "waves",
    "csv_bytes": "writing",
    "write_csv": "writing",
    "write_workbook": "writing",
}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)
