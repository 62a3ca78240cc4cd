"""What every request passes through: credentials, a size limit, and the wait for the log."""

from collections.abc import Callable

from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from setcat_bayes.service.refusals import Refusal, TooLarge, Unauthorised, Unavailable
from setcat_bayes.service.storage.log import Log
from setcat_bayes.service.web.keys import Keys

# By the first part of the path. Whatever is not named here needs the API key.
_WITHOUT_KEY = frozenset({"", "health", "docs", "openapi.json", "static", "r", "oauth", "sign-in"})
_WITHOUT_LOG = frozenset({"docs", "openapi.json", "static"})
MAX_BYTES = 100_000
MAX_UPLOAD_BYTES = 20_000_000
_LIMITS = {"ims": 2_000_000} | dict.fromkeys(("roster", "coding", "organiser"), MAX_UPLOAD_BYTES)

_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),  # a page's address is its respondent's secret
    (b"x-content-type-options", b"nosniff"),
]


class Guard:
    """ASGI middleware. A stranger is turned away before any of the body is read."""

    def __init__(
        self, app: ASGIApp, *, keys: Keys, log: Log, explain: Callable[[Scope, Refusal], Response]
    ) -> None:
        self._app, self._keys, self._log, self._explain = app, keys, log, explain

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        area = area_of(scope["path"])
        needs_log = area not in _WITHOUT_LOG
        withheld = False

        async def send_now(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        async def send_once_durable(message: Message) -> None:
            nonlocal withheld
            if message["type"] == "http.response.start" and not await self._log.durable():
                withheld = True
                await self._explain(scope, Unavailable())(scope, receive, send_now)
            if not withheld:
                await send_now(message)

        try:
            self._admit(HTTPConnection(scope), area)
            body = await _read_body(receive, _LIMITS.get(area, MAX_BYTES))
            if needs_log and self._log.failing:
                raise Unavailable
        except Refusal as refusal:
            return await self._explain(scope, refusal)(scope, receive, send_now)
        if body is None:
            return
        unread = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, receive_again, send_once_durable if needs_log else send_now)

    def _admit(self, request: HTTPConnection, area: str) -> None:
        if area in _WITHOUT_KEY:
            return
        if area == "organiser":
            if "organiser" not in self._keys.grants(request.cookies.get(self._keys.cookie, "")):
                raise Unauthorised("Sign in with the service's key.")
            return
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            is_key = self._keys.is_key(secret.strip())
            if area == "ims":
                request.scope["grants"] = ["api"] if is_key else self._keys.grants(secret.strip())
            if is_key or {*request.scope.get("grants", ())} - {"organiser"}:
                return
        raise Unauthorised("send 'Bearer KEY' with the service's key.", "Authorization")


def area_of(path: str) -> str:
    """The first part of a path."""
    return path.removeprefix("/").partition("/")[0]


def needs_key(path: str) -> bool:
    return area_of(path) not in _WITHOUT_KEY


async def _read_body(receive: Receive, limit: int) -> bytes | None:
    """The whole body, or None if the client left before sending it."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > limit:
            raise TooLarge(f"the limit is {limit:,} bytes.", "body")
        if not message.get("more_body"):
            return bytes(body)
    return None
