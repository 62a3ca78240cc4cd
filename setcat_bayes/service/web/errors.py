"""A refusal in the form that its caller reads: JSON, 1EdTech's status, or a page."""

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.types import Scope

from setcat_bayes.service.refusals import Refusal
from setcat_bayes.service.settings import Words
from setcat_bayes.service.web.guard import area_of
from setcat_bayes.service.web.pages import Pages

_HEADERS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}
_CODES_MINOR = {
    401: "unauthorisedrequest",
    403: "forbidden",
    404: "unknownobject",
    503: "server_busy",
}


def explain(pages: Pages, words: Words, scope: Scope, error: Exception) -> Response:
    refusal = _as_refusal(error)
    status, message = refusal.status, str(refusal)
    match area_of(scope["path"]):
        case "r":
            message = {404: words.unknown_link, 503: words.try_again}.get(status, message)
            return pages.render("message", status, message=message)
        case "organiser" | "sign-in" if status == 401:
            return pages.render("sign_in", status, notice=refusal.field and "That is not the key.")
        case "organiser" | "sign-in":
            return pages.render("message", status, message=message, back=True)
        case "ims":
            minor = {
                "imsx_codeMinorFieldName": refusal.field or "request",
                "imsx_codeMinorFieldValue": _CODES_MINOR.get(status, "invaliddata"),
            }
            body = {
                "imsx_codeMajor": "failure",
                "imsx_severity": "error",
                "imsx_description": message,
                "imsx_codeMinor": {"imsx_codeMinorField": [minor]},
            }
            return JSONResponse(body, 400 if status == 422 else status, _HEADERS.get(status))
    return JSONResponse({"detail": message, "field": refusal.field}, status, _HEADERS.get(status))


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestValidationError):
        return _first_problem(error)
    if isinstance(error, HTTPException):
        refusal = Refusal(f"{error.detail}.", "body" if error.status_code == 400 else "path")
        refusal.status = error.status_code
        return refusal
    return Refusal(str(error))


def _first_problem(error: RequestValidationError) -> Refusal:
    problem = error.errors()[0]
    if problem["type"] == "json_invalid" or len(problem["loc"]) == 1:
        return Refusal("send a JSON object, with 'Content-Type: application/json'.", "body")
    field = ".".join(map(str, problem["loc"][1:])).encode(errors="replace").decode()
    return Refusal(problem["msg"].removeprefix("Value error, ") + ".", field[:200])
