"""OAuth 2 client-credentials tokens for the 1EdTech calls. The client's secret is the API key."""

import base64
from typing import Annotated
from urllib.parse import unquote_plus

from fastapi import APIRouter, Form, Request
from starlette.responses import JSONResponse

from setcat_bayes.service.web.keys import Keys

SCOPE = "https://purl.imsglobal.org/cat/v1p0/scope/"
TOKEN_SECONDS = 3600


def routes(keys: Keys) -> APIRouter:
    router = APIRouter(tags=["1EdTech"])

    @router.post("/oauth/token")
    async def token(
        request: Request,
        grant_type: Annotated[str, Form()] = "",
        scope: Annotated[str, Form()] = "",
        client_secret: Annotated[str, Form()] = "",
    ) -> JSONResponse:
        """A bearer token for an hour. Send HTTP Basic with any client id and the key as secret."""
        secret = _basic_password(request.headers.get("authorization", "")) or client_secret
        # The standard has clients URL-encode the secret, and many do not.
        if not (keys.is_key(secret) or keys.is_key(unquote_plus(secret))):
            return JSONResponse({"error": "invalid_client"}, 401, {"www-authenticate": "Basic"})
        if grant_type != "client_credentials":
            return JSONResponse({"error": "unsupported_grant_type"}, 400)
        grants = [name.removeprefix(SCOPE) for name in scope.split()] or ["api"]
        if not {*grants} <= {"api", "configure", "deliver"}:
            return JSONResponse({"error": "invalid_scope"}, 400)
        return JSONResponse(
            {
                "access_token": keys.issue(grants, TOKEN_SECONDS),
                "token_type": "bearer",
                "expires_in": TOKEN_SECONDS,
                "scope": " ".join(SCOPE + grant for grant in grants),
            }
        )

    return router


def _basic_password(header: str) -> str:
    scheme, _, credentials = header.partition(" ")
    try:
        pair = base64.b64decode(credentials).decode() if scheme.lower() == "basic" else ""
    except ValueError:
        return ""
    return pair.partition(":")[2]
