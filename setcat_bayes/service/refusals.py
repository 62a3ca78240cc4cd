"""Why a request is turned down. Each reason has its HTTP status."""

from setcat_bayes.errors import InputError


class Refusal(InputError):
    """A request that changed nothing. ``field`` names the part of it that is at fault."""

    status = 422

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(f"{field}: {message}" if field else message)
        self.field = field


class Unauthorised(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class Unknown(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class Unavailable(Refusal):
    """The log cannot be written. The request may yet take effect, so it should be repeated."""

    status = 503

    def __init__(self) -> None:
        super().__init__("The database cannot be written just now. Send the same request again.")
