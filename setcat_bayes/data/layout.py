"""Which column of a table of responses plays which part."""

from collections.abc import Collection
from dataclasses import dataclass

from setcat_bayes.data.cells import header_key
from setcat_bayes.data.patterns import Names
from setcat_bayes.data.spec import DataSpec
from setcat_bayes.data.surveys import Platform, recognise
from setcat_bayes.data.table import Table
from setcat_bayes.data.wording import Findings, listed, quoted

ROLES = ("person", "rater", "ratee", "evaluation", "item", "score", "position", "seconds")

_OTHER_NAMES = {
    "item": ("question", "itemname", "criterion"),
    "score": ("response", "resp", "rating", "answer", "value"),
    "person": (
        "student",
        "respondent",
        "participant",
        "candidate",
        "examinee",
        "subject",
        "idstud",
    ),
}
# Such a column means ratings, but not who rated whom: teachers rate students too.
_RATING_WORDS = ("teacher", "lecturer", "instructor", "judge", "examiner", "marker", "assessor")


@dataclass(frozen=True)
class Layout:
    """Headers by role. Ratings have ``ratee``; a test has ``person``, or numbered rows."""

    roles: dict[str, str]
    facets: dict[str, str]  # the facet's name to its header
    platform: Platform | None

    @property
    def is_long(self) -> bool:
        return "item" in self.roles

    @property
    def is_rating(self) -> bool:
        return "ratee" in self.roles

    @property
    def headers(self) -> list[str]:
        return [*self.roles.values(), *self.facets.values()]


def expected_headers(spec: DataSpec) -> list[str]:
    named = [getattr(spec, role) or role for role in ROLES]
    return [*named, *spec.facets, *spec.item_columns, "ResponseId", "Timestamp", "submitdate"]


def find_layout(table: Table, spec: DataSpec, items: Collection[str], findings: Findings) -> Layout:
    """``items`` are the ids known beforehand, which no guess may take for another role."""
    roles: dict[str, str] = {}
    facets: dict[str, str] = {}
    named = [(roles, role, name) for role in ROLES if (name := getattr(spec, role)) is not None]
    for chosen, role, name in [*named, *((facets, facet, facet) for facet in spec.facets)]:
        header = table.find(name)
        if header is None:
            findings.problem(table.lacks(name))
        elif header in (*roles.values(), *facets.values()):
            findings.problem(f"The column {quoted(header)} is named for two roles. Choose one.")
        else:
            chosen[role] = header
    findings.stop_on_problems()

    names = Names(table.names)
    reserved = {
        h for pattern in (*spec.ignore, *spec.item_columns) for h in names.matching(pattern)
    }
    reserved.update(items, facets.values())

    def free(*spellings: str) -> list[str]:
        found = [table.find(name + ending) for name in spellings for ending in ("", "id")]
        return [h for h in found if h and h not in reserved and h not in roles.values()]

    def assign(role: str, candidates: list[str]) -> None:
        if role not in roles and candidates:
            roles[role] = candidates[0]

    for role in ("item", "score"):
        assign(role, free(role))
    for role in ("item", "score"):
        if len(others := free(*_OTHER_NAMES[role])) == 1 and (
            {"item", "score"} & set(roles) or free(*_OTHER_NAMES["score"])
        ):
            assign(role, others)
    if "item" in roles and "score" not in roles:
        findings.problem(f"{table.lacks('score')} Name the column of scores with --score.")
    if "item" not in roles and spec.score is None:
        roles.pop("score", None)  # in a wide table it is an item, or a total
    if "person" not in roles:
        for role in ("ratee", "rater"):
            assign(role, free(role))
    if "item" in roles:
        for role in ("position", "seconds", *(["evaluation"] if "ratee" in roles else [])):
            assign(role, free(role))

    platform = recognise(table)
    if "rater" in roles and "ratee" not in roles:
        findings.problem(f"{table.lacks('ratee')} Name the column of those rated with --ratee.")
    elif "ratee" in roles:
        if "rater" not in roles and (others := free("person", *_OTHER_NAMES["person"])):
            findings.problem(
                f"{table.lacks('rater')} If {quoted(others[0])} holds the raters, name it with "
                "--rater. If the ratings are anonymous, leave it out with --ignore."
            )
    else:
        assign("person", free("person"))
        if "person" not in roles and (others := free(*_RATING_WORDS)):
            findings.problem(
                f"{table.name} has a column {quoted(others[0])}, so it may hold ratings. Name the "
                "columns with --ratee and --rater, or with --person if it holds a test. Its "
                f"columns are {listed(table.names, 12)}."
            )
        response_id = [platform.response_id] if platform and platform.response_id else []
        assign("person", free(*response_id, "id", *_OTHER_NAMES["person"], "responseid"))
        if "item" not in roles:
            assign("person", [h for h in table.names[:1] if header_key(h) == "unnamed:0"])
        elif "person" not in roles and not findings.problems:
            findings.problem(
                f"{table.lacks('person')} Name the column of people with --person, or for "
                "ratings the columns of --ratee and --rater."
            )
        if "evaluation" in roles:
            findings.problem("Evaluations belong to ratings. Name a column with --ratee.")
    findings.stop_on_problems()
    return Layout({role: roles[role] for role in ROLES if role in roles}, facets, platform)
