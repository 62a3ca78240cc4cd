"""Keeping names, e-mail addresses and IP addresses out of the outputs."""

import hashlib
import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from setcat_bayes.data.cells import header_key, matching

_ADDRESS = (
    r"[^@\s]@[^@\s]+\.[A-Za-z]{2,}"
    r"|^([0-9]{1,3}\.){3}[0-9]{1,3}$"
    r"|^([0-9A-Fa-f]{1,4}:){7}[0-9A-Fa-f]{1,4}$"
    r"|^[0-9A-Fa-f]{4}(:[0-9A-Fa-f]{1,4})*::[0-9A-Fa-f:]*$"
)
_PERSONAL = re.compile(
    r"(your|recipient|student|respondent|participant|person|candidate|user)?"
    r"((first|last|full|given|family|middle|sur|fore|user)?name|email(address)?|mail)"
    r"|ip(addr|address)?|(home|street|postal)?address|(tele|mobile)?phone(number)?"
    r"|dateofbirth|birth(date|day)|dob|(location)?(latitude|longitude)"
)


def is_personal(header: str) -> bool:
    return _PERSONAL.fullmatch(header_key(header)) is not None


def is_address(texts: pa.Array) -> NDArray[np.bool_]:
    return matching(texts, _ADDRESS)


def pseudonym(identity: str) -> str:
    """The id that stands for a name or an address. It is the same in every file and run."""
    return "id-" + hashlib.sha256(identity.strip().casefold().encode()).hexdigest()[:16]
