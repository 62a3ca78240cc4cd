"""Rendering the HTML pages."""

import math
from typing import Any

import jinja2
from starlette.responses import HTMLResponse, RedirectResponse

from setcat_bayes.service.served import ServedTest

_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


class Pages:
    """``root`` is the path under which a proxy publishes the service; often it is empty."""

    def __init__(self, test: ServedTest, root: str) -> None:
        self.root = root
        self._templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__),
            autoescape=True,
            auto_reload=False,
            trim_blocks=True,
        )
        self._templates.globals |= {
            "root": root,
            "title": test.settings.title or test.name,
            "settings": test.settings,
            "words": test.settings.words,
        }
        self._templates.filters |= {"heading": _heading, "figure": _figure, "json_type": _json_type}

    def render(self, name: str, status: int = 200, **values: Any) -> HTMLResponse:
        page = self._templates.get_template(f"{name}.html").render(values)
        return HTMLResponse(page, status, {"content-security-policy": _POLICY})

    def redirect(self, path: str) -> RedirectResponse:
        return RedirectResponse(self.root + path, 303)


def _heading(column: str) -> str:
    words = " ".join("SD" if word == "sd" else word for word in column.split("_"))
    return words[0].upper() + words[1:]


def _figure(value: Any, column: str) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    if value is None or math.isnan(value):
        return "–"
    return f"{value:.0%}" if column.endswith("rate") else f"{value:.2f}"


def _json_type(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_json_type, schema["anyOf"]))
    if "items" in schema:
        return f"list of {_json_type(schema['items'])}"
    return str(schema.get("type") or schema.get("$ref", "any").rpartition("/")[2])
