"""The API key, and the short-lived tokens that it signs."""

import hashlib
import hmac
import time


class Keys:
    """Tokens are signed, not stored: they outlive a restart, and a new key ends them all."""

    def __init__(self, key: str, test: str) -> None:
        if not key:
            raise ValueError("The service never runs without a key.")
        self._digest = _digest(key)
        self._signing_key = hmac.digest(self._digest, test.encode(), "sha256")
        # Cookies ignore the port, so each test on a host needs a name of its own.
        self.cookie = f"setcat-{_digest(test).hex()[:8]}"

    def is_key(self, candidate: str) -> bool:
        return hmac.compare_digest(_digest(candidate), self._digest)

    def issue(self, grants: list[str], seconds: int) -> str:
        """A token for ``grants``, which are plain words."""
        claim = f"{int(time.time()) + seconds}.{'-'.join(grants)}"
        return f"{claim}.{self.sign(claim)}"

    def grants(self, token: str) -> list[str]:
        """What a token allows: nothing, if it is forged or has expired."""
        claim = token.rpartition(".")[0]
        if not hmac.compare_digest(_digest(token), _digest(f"{claim}.{self.sign(claim)}")):
            return []
        expiry, _, grants = claim.partition(".")
        return grants.split("-") if time.time() < int(expiry) else []

    def sign(self, text: str) -> str:
        return hmac.digest(self._signing_key, _digest(text), "sha256").hex()

    def form_token(self, cookie: str) -> str:
        """A value that only the organiser's own pages know, against forged forms."""
        return _digest(f"form:{self.sign(cookie)}").hex()


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()
