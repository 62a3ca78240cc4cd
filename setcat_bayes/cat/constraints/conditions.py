"""The small language in which a rule says which items it is about. Nothing is evaluated.

    condition := clause (("and" | "&") clause)*
    clause    := attribute ("=" | "!=") value ("|" value)*  |  attribute ("<" | …) number

A name or value is bare words or a text in double quotes; ``""`` is a blank.
"""

import math
import operator
import re
from typing import NamedTuple

import numpy as np

from setcat_bayes.cat.labels import hint
from setcat_bayes.cat.pool import Pool
from setcat_bayes.cat.progress import Mask
from setcat_bayes.errors import InputError

_TOKEN = re.compile(
    r'["“”](?P<quoted>[^"“”]*)["“”]|(?P<sign><=|>=|!=|==|[=<>|&]|(?i:(?<!\S)and(?!\S)))'
    r'|(?P<word>(?:[^\s"“”=<>|&!]|!(?!=))+)|(?P<stray>\S)'
)
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Clause(NamedTuple):
    attribute: str
    sign: str
    values: tuple[str, ...]

    def matches(self, pool: Pool) -> Mask:
        """A blank matches nothing but ``= ""``. A label that no item has is refused."""
        if self.sign in _ORDERINGS:
            return _ORDERINGS[self.sign](
                checked_numbers(pool, self.attribute), float(self.values[0])
            )
        texts = pool.texts(self.attribute)
        levels, wanted = set(texts), set(self.values)
        for value in self.values:
            if value and value not in levels:
                raise InputError(f"no item has {self.attribute} {value!r}.{hint(value, texts)}")
        found = np.fromiter((text in wanted for text in texts), np.bool_, len(texts))
        return found if self.sign == "=" else ~found & (texts != "")


def checked_numbers(pool: Pool, attribute: str) -> np.ndarray:
    """The attribute as numbers, NaN where blank."""
    numbers, texts = pool.numbers(attribute), pool.texts(attribute)
    if (wrong := np.isnan(numbers) & (texts != "")).any():
        j = int(wrong.argmax())
        raise InputError(
            f"item {pool.items[j]!r} has {attribute} {texts[j]!r}, which is not a number. "
            "Correct it in the items table, with a point for decimals."
        )
    return numbers


def parse_condition(text: str) -> list[Clause]:
    clauses: list[list[tuple[str, str]]] = [[]]
    end = 0
    for token in _TOKEN.finditer(text):
        kind, tokens = str(token.lastgroup), clauses[-1]
        value = token[kind]
        if kind == "sign" and value.lower() in ("and", "&"):
            clauses.append([])
        elif kind == "word" and tokens and tokens[-1][0] == "word":
            tokens[-1] = (kind, tokens[-1][1] + text[end : token.end()])
        else:
            tokens.append((kind, value))
        end = token.end()
    return [_clause(tokens, text) for tokens in clauses]


def _clause(tokens: list[tuple[str, str]], text: str) -> Clause:
    names, signs = tokens[::2], tokens[1::2]
    sign = signs[0][1].replace("==", "=") if signs else ""
    if (
        len(names) != len(signs) + 1
        or any(kind not in ("word", "quoted") for kind, _ in names)
        or any(kind != "sign" for kind, _ in signs)
        or sign not in ("=", "!=", *_ORDERINGS)
        or any(value != "|" for _, value in signs[1:])
    ):
        raise InputError(
            f"cannot read the condition {text!r:.200}. Write it as in "
            "'theme = algebra | geometry and words <= 80', with double quotes around a label "
            "that holds a sign or the word 'and'."
        )
    attribute, *values = (value for _, value in names)
    if sign in _ORDERINGS and not (len(values) == 1 and _is_number(values[0])):
        raise InputError(f"in the condition {text!r:.200}, {sign} must be followed by one number.")
    return Clause(attribute, sign, tuple(values))


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
