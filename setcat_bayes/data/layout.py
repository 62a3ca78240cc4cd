"""Which column of a table of responses plays which part."""

from collections.abc import Collection
from dataclasses import dataclass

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
PERSON_HEADERS = (
    "person",
    *(f"{name} id" for name in ("person", *_OTHER_NAMES["person"])),
    *(name for name in _OTHER_NAMES["person"] if name != "subject"),  # which may be maths
    "id",
)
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
    named = [name for role in ROLES if (name := getattr(spec, role))]
    return [
        *ROLES,
        *named,
        *spec.facets,
        *spec.item_columns,
        "ResponseId",
        "Timestamp",
        "submitdate",
    ]


def without_absent(spec: DataSpec, optional: Collection[str], table: Table) -> DataSpec:
    """Forget the names of the ``optional`` roles' columns that the table does not have."""
    absent = [
        role
        for role in optional
        if (name := getattr(spec, role)) is not None and not table.has(name)
        # People must not turn anonymous because their column has been renamed.
        if role not in ("person", "rater") or table.has(role)
    ]
    return spec.model_copy(update=dict.fromkeys(absent))


def find_layout(table: Table, spec: DataSpec, items: Collection[str], findings: Findings) -> Layout:
    """``items`` are the ids known beforehand, which no guess may take for another role."""
    columns = _Columns(table, spec, items)
    platform = recognise(table)
    with findings.essential():
        facets = _take_named(columns, spec, findings)
    with findings.essential():
        _take_item_and_score(columns, findings)
        if "person" not in columns.roles:
            columns.take("ratee")
            columns.take("rater")
        if {"ratee", "rater"} & set(columns.roles):
            _check_ratings(columns, findings)
        else:
            _take_person(columns, platform, findings)
    if "item" in columns.roles:
        columns.take("position")
        columns.take("seconds")
        if "ratee" in columns.roles:
            columns.take("evaluation")
    roles = {role: columns.roles[role] for role in ROLES if role in columns.roles}
    return Layout(roles, facets, platform)


class _Columns:
    """The roles given out so far, and the headers that are still free for one."""

    def __init__(self, table: Table, spec: DataSpec, items: Collection[str]) -> None:
        names = Names(table.names)
        patterns = (*spec.ignore, *spec.item_columns, *spec.facets)
        self._reserved = {*items, *names.matching_any(patterns)}
        self.table = table
        self.roles: dict[str, str] = {}

    def free(self, *spellings: str) -> list[str]:
        # "Student ID" holds students, but "Response ID" holds no responses.
        endings = ("",) if set(spellings) & set(_OTHER_NAMES["score"]) else ("", "id")
        found = [self.table.find(name + ending) for name in spellings for ending in endings]
        return [h for h in found if h and h not in self._reserved and h not in self.roles.values()]

    def take(self, role: str, *spellings: str) -> None:
        if role not in self.roles and (found := self.free(*spellings or [role])):
            self.roles[role] = found[0]


def _take_named(columns: _Columns, spec: DataSpec, findings: Findings) -> dict[str, str]:
    """Give out the roles that the spec names; return the facets."""
    roles = columns.roles
    facets: dict[str, str] = {}
    named = [(roles, role, name) for role in ROLES if (name := getattr(spec, role)) is not None]
    for chosen, role, name in [*named, *((facets, facet, facet) for facet in spec.facets)]:
        header = columns.table.find(name)
        if header is None:
            findings.problem(columns.table.lacks(name))
        elif header in (*roles.values(), *facets.values()):
            findings.problem(f"The column {quoted(header)} is named for two roles. Choose one.")
        else:
            chosen[role] = header
    return facets


def _take_item_and_score(columns: _Columns, findings: Findings) -> None:
    columns.take("item")
    if "item" not in columns.roles:
        if "score" in columns.roles or columns.free("score", *_OTHER_NAMES["score"]):
            columns.take("item", *_OTHER_NAMES["item"])
        if "item" not in columns.roles:
            return  # wide: a column called score is an item, or a total
    columns.take("score")
    if len(columns.free(*_OTHER_NAMES["score"])) == 1:
        columns.take("score", *_OTHER_NAMES["score"])
    if "score" not in columns.roles:
        findings.problem(f"{columns.table.lacks('score')} Name the column of scores with --score.")


def _check_ratings(columns: _Columns, findings: Findings) -> None:
    table = columns.table
    if "ratee" not in columns.roles:
        findings.problem(f"{table.lacks('ratee')} Name the column of those rated with --ratee.")
    elif "rater" not in columns.roles and (
        others := columns.free("person", *_OTHER_NAMES["person"], *_RATING_WORDS)
    ):
        findings.problem(
            f"{table.lacks('rater')} If {quoted(others[0])} holds the raters, name it with "
            "--rater. If the ratings are anonymous, leave it out with --ignore."
        )


def _take_person(columns: _Columns, platform: Platform | None, findings: Findings) -> None:
    table, roles = columns.table, columns.roles
    columns.take("person")
    if "person" not in roles and (others := columns.free(*_RATING_WORDS)):
        findings.problem(
            f"{table.name} has a column {quoted(others[0])}, so it may hold ratings. Name the "
            "columns with --ratee and --rater, or with --person if it holds a test. Its "
            f"columns are {listed(table.names, 12)}."
        )
        return
    own_id = [platform.response_id] if platform and platform.response_id else []
    columns.take("person", *own_id, *_OTHER_NAMES["person"], "id", "responseid")
    if "item" not in roles:
        columns.take("person", "Unnamed: 0")
    elif "person" not in roles:
        findings.problem(
            f"{table.lacks('person')} Name the column of people with --person, or for "
            "ratings the columns of --ratee and --rater."
        )
    if "evaluation" in roles:
        findings.problem("Evaluations belong to ratings. Name a column with --ratee.")
