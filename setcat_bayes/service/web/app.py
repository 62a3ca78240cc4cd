"""The ASGI application of one served test."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.staticfiles import StaticFiles

from setcat_bayes import __version__
from setcat_bayes.errors import InputError
from setcat_bayes.service.served import ServedTest
from setcat_bayes.service.web import api, edtech, errors, organiser, respondent, tokens
from setcat_bayes.service.web.guard import Guard, needs_key
from setcat_bayes.service.web.keys import Keys
from setcat_bayes.service.web.pages import Pages


def create_app(
    test: ServedTest,
    key: str,
    *,
    address: str | None = None,
    on_fatal: Callable[[BaseException], None] | None = None,
) -> FastAPI:
    """The application, which writes the test's log while it runs.

    ``address`` is where respondents reach it. ``on_fatal`` hears of an error after which the log
    can never be written again; from then on every request gets 503.
    """

    def report(writing: asyncio.Task[None]) -> None:
        if on_fatal and not writing.cancelled() and (error := writing.exception()):
            on_fatal(error)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        writing = asyncio.create_task(test.log.run())
        writing.add_done_callback(report)
        yield
        test.log.close()
        await asyncio.wait([writing])
        test.close()

    app = FastAPI(
        title="setcat",
        version=__version__,
        description="Send 'Authorization: Bearer KEY'. A refusal names the field at fault.",
        lifespan=lifespan,
        docs_url=None,  # the stock pages load scripts from other hosts
        redoc_url=None,
        redirect_slashes=False,
        # Traces would carry links and times away.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        strict_content_type=False,  # no call trusts a cookie, so none can be forged by a page
    )
    keys, pages = Keys(key, test.name), Pages(test, urlsplit(address or "").path)
    desk = organiser.Desk(test, address)
    app.include_router(api.routes(test))
    app.include_router(respondent.routes(test, pages))
    app.include_router(edtech.routes(test))
    app.include_router(tokens.routes(keys))
    app.include_router(organiser.api_routes(desk))
    secure = urlsplit(address or "").scheme == "https"
    app.include_router(organiser.page_routes(desk, pages, keys, secure=secure))
    app.mount("/static", StaticFiles(packages=[(str(__package__), "static")]))

    @app.get("/health", tags=["service"])
    async def health() -> dict[str, str]:
        """200 when answers can be stored, and 503 when they cannot. Needs no key."""
        return {"status": "ready"}

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return pages.render("docs", api=app.openapi())

    explain = partial(errors.explain, pages, test.settings.words)

    async def refuse(request: Request, error: Exception) -> Response:
        return explain(request.scope, error)

    for kind in (InputError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, refuse)
    app.add_middleware(Guard, keys=keys, log=test.log, explain=explain)
    app.openapi = partial(_describe, app.openapi)  # type: ignore[method-assign]
    return app


def _describe(generate: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The generated description, with what it cannot know: the key, and the form of a refusal."""
    description = generate()
    components = description["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for name in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(name, None)
    components["schemas"]["Refusal"] = {
        "type": "object",
        "properties": {"detail": {"type": "string"}, "field": {"type": ["string", "null"]}},
    }
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}
    for path, calls in description["paths"].items():
        for call in calls.values():
            call["responses"].pop("422", None)
            if needs_key(path):
                call["security"] = [{"key": []}]
                call["responses"]["4XX"] = {"description": "Refused; nothing has changed."} | (
                    {} if path.startswith(edtech.PREFIX) else {"content": content}
                )
            call["responses"]["503"] = {"description": "The database is failing. Send it again."}
    return description
