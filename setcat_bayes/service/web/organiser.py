"""What the organiser does, as API calls and as a page: links, downloads, coding, overview."""

import asyncio
import hmac
import json
from collections.abc import Callable
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Depends, Form, Request, UploadFile
from starlette.responses import Response

from setcat_bayes.data import csv_bytes
from setcat_bayes.service import exports, uploads
from setcat_bayes.service.overview import begin_overview
from setcat_bayes.service.refusals import Forbidden, Unauthorised, Unknown
from setcat_bayes.service.served import ServedTest
from setcat_bayes.service.web.keys import Keys
from setcat_bayes.service.web.pages import Pages

SIGNED_IN_SECONDS = 8 * 3600
MAX_ROWS_SHOWN = 500

_TABLE = {"content": {"text/csv": {"schema": {"type": "string"}}}}
_TABLE_IN = {"requestBody": _TABLE}
_TABLE_OUT: dict[str, Any] = {"response_class": Response, "responses": {200: _TABLE}}


class Desk:
    """The organiser's slow work, one job at a time and off the thread that takes answers."""

    def __init__(self, test: ServedTest, address: str | None) -> None:
        self.test, self._address = test, address
        self.exports = exports.available(test)
        self._turn = asyncio.Lock()

    async def work[T](self, begin: Callable[[ServedTest], Callable[[], T]]) -> T:
        async with self._turn:
            return await asyncio.to_thread(begin(self.test))

    async def download(self, name: str) -> Response:
        if name not in self.exports:
            raise Unknown(f"this test's tables are {', '.join(self.exports)}.", "name")
        return await _attachment(await self.work(self.exports[name].begin), name)

    async def make_links(self, request: Request, content: bytes, replace: bool) -> Response:
        roster, invitations = await asyncio.to_thread(uploads.read_roster, self.test, content)
        links = self.test.roster.invite(invitations, replace=replace)
        address = self._address or str(request.base_url).rstrip("/")
        table = await asyncio.to_thread(uploads.links_table, roster, invitations, links, address)
        return await _attachment(table, "links")

    async def store_codes(self, content: bytes) -> int:
        return uploads.store_codes(self.test, await asyncio.to_thread(uploads.read_codes, content))


def api_routes(desk: Desk) -> APIRouter:
    router = APIRouter(tags=["organiser"])

    @router.post("/roster", openapi_extra=_TABLE_IN, **_TABLE_OUT)
    async def make_links(request: Request, replace: bool = False) -> Response:
        """Turn a roster into personal links. Those who have one keep it, unless replace=true."""
        return await desk.make_links(request, await request.body(), replace)

    @router.delete("/roster", status_code=204)
    async def withdraw_links() -> None:
        """Make every link stop working. The answers are kept."""
        desk.test.roster.withdraw()

    @router.get(
        "/exports/{name}.csv",
        description=" ".join(f"{name}: {e.purpose}." for name, e in desk.exports.items()),
        **_TABLE_OUT,
    )
    async def download(name: str) -> Response:
        return await desk.download(name)

    @router.get("/scores")
    async def scores() -> dict[str, list[dict[str, Any]]]:
        """The scores so far: persons, or ratees and raters. Nothing is withheld here."""
        result = await desk.work(lambda test: test.engine.scorer())
        if not desk.test.is_campaign:
            return {"persons": _records(result)}
        return {"ratees": _records(result.ratees), "raters": _records(result.raters)}

    @router.get("/overview")
    async def overview() -> dict[str, Any]:
        """Response rates, the precision reached, and exposure."""
        parts = vars(await desk.work(begin_overview))
        return {
            name: _records(part) if isinstance(part, pd.DataFrame) else part
            for name, part in parts.items()
            if part is not None
        }

    @router.post("/coding", openapi_extra=_TABLE_IN)
    async def store_codes(request: Request) -> dict[str, int]:
        """Store the scores filled into coding.csv: all of them, or none if one is wrong."""
        return {"coded": await desk.store_codes(await request.body())}

    return router


def page_routes(desk: Desk, pages: Pages, keys: Keys, *, secure: bool) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    cookie: dict[str, Any] = {"path": f"{pages.root}/organiser", "samesite": "strict"}
    cookie |= {"httponly": True, "secure": secure}

    def form_token(request: Request) -> str:
        return keys.form_token(request.cookies[keys.cookie])

    async def check_form(request: Request, token: Annotated[str, Form()] = "") -> None:
        if not hmac.compare_digest(token.encode(errors="replace"), form_token(request).encode()):
            raise Forbidden("this form is out of date. Reload the overview.", "token")

    own_form = [Depends(check_form)]

    @router.get("/")
    async def front_page() -> Response:
        return pages.render("sign_in")

    @router.post("/sign-in")
    async def sign_in(key: Annotated[str, Form()] = "") -> Response:
        if not keys.is_key(key.strip()):
            raise Unauthorised("that is not the key.", "key")
        response = pages.redirect("/organiser")
        response.set_cookie(keys.cookie, keys.issue(["organiser"], SIGNED_IN_SECONDS), **cookie)
        return response

    @router.post("/organiser/sign-out", dependencies=own_form)
    async def sign_out() -> Response:
        response = pages.redirect("/")
        response.delete_cookie(keys.cookie, **cookie)
        return response

    @router.get("/organiser")
    async def overview(request: Request) -> Response:
        return pages.render(
            "organiser",
            overview=await desk.work(begin_overview),
            downloads={name: export.purpose for name, export in desk.exports.items()},
            is_campaign=desk.test.is_campaign,
            max_rows=MAX_ROWS_SHOWN,
            token=form_token(request),
        )

    @router.get("/organiser/exports/{name}.csv")
    async def download(name: str) -> Response:
        return await desk.download(name)

    @router.post("/organiser/roster", dependencies=own_form)
    async def make_links(
        request: Request, file: UploadFile, replace: Annotated[bool, Form()] = False
    ) -> Response:
        return await desk.make_links(request, await file.read(), replace)

    @router.post("/organiser/coding", dependencies=own_form)
    async def store_codes(file: UploadFile) -> Response:
        count = await desk.store_codes(await file.read())
        return pages.render("message", message=f"New codes stored: {count:,}.", back=True)

    @router.post("/organiser/close", dependencies=own_form)
    async def withdraw_links() -> Response:
        desk.test.roster.withdraw()
        return pages.render("message", message="No link works any more.", back=True)

    return router


async def _attachment(table: pd.DataFrame, name: str) -> Response:
    headers = {"content-disposition": f'attachment; filename="{name}.csv"'}
    return Response(await asyncio.to_thread(csv_bytes, table), 200, headers, "text/csv")


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(json.loads(table.to_json(orient="records", double_precision=15)))
