"""What survey tools add to their exports: extra header rows, previews and metadata columns."""

import re
from dataclasses import dataclass, replace

import numpy as np

from setcat_bayes.data.cells import header_key, matching
from setcat_bayes.data.privacy import is_address, is_personal
from setcat_bayes.data.table import Table
from setcat_bayes.data.wording import Findings, counted


@dataclass(frozen=True)
class Platform:
    name: str
    signature: tuple[str, ...]  # columns that give it away
    metadata: str  # a pattern for the `header_key` of its own columns
    response_id: str | None = None


QUALTRICS = Platform(
    "Qualtrics",
    ("ResponseId", "Finished"),
    r"status|progress|finished|responseset|external(data)?reference|distributionchannel"
    r"|userlanguage|q(recaptcha|relevantid|ballotbox|duplicate|totalduration|url|datapolicy).*"
    r"|.*(firstclick|lastclick|pagesubmit|clickcount)|q.*[0-9]text|.*do(q?[0-9]+)|sc0"
    r"|locationaccuracy",
    "ResponseId",
)
GOOGLE = Platform("Google Forms", ("Timestamp",), r"score|.*\[(score|feedback)\]")
PLATFORMS = (
    QUALTRICS,
    replace(QUALTRICS, signature=("StartDate", "EndDate", "ResponseId")),
    Platform(
        "Microsoft Forms",
        ("Start time", "Completion time"),
        r"quizfeedback|gradepostedtime|language|(points|feedback).+",
        "Id",
    ),
    Platform(
        "LimeSurvey",
        ("submitdate", "lastpage"),
        r"lastpage|startlanguage|seed|token|refurl|interviewtime|grouptime[0-9]+|.*[0-9\]]time"
        r"|.*\[(other|comment)\]",
        "id",
    ),
    Platform(
        "LimeSurvey",
        ("Date submitted", "Last page"),
        r"lastpage|startlanguage|seed|token|accesscode|referrerurl|date(started|lastaction)"
        r"|totaltime|(group|question)time:.*|.*\[(other|comment)\]",
        "Response ID",
    ),
    Platform("Moodle", ("Response number",), r"course|groups", "Response number"),
    Platform("Moodle", ("User full name",), r"course|groups|department|institution|userpicture"),
    Platform("Moodle", ("Full name", "Date"), r"course|groups|department|institution|userpicture"),
    GOOGLE,
)

# Columns that describe the respondent or the sitting in any wide table.
_BACKGROUND = re.compile(
    r"unnamed:[0-9]+|index|row|id|idnumber|(response|respondent|student|user|school|class)id"
    r"|response(number)?|timestamp|date(stamp|submitted)?|(start|end|recorded|submit)date"
    r"|(start|end|completion|lastmodified)time|duration(\(inseconds\))?|seconds|position"
    r"|total(score|points)?|sum(score)?|rawscore|mean|average"
    r"|age|sex|gender|country|school|class|group|cohort|wave|year|booklet|form|weight|evaluation"
    r"|(age|year|grade|school|class|country|cohort)(group|band|range|cat(egory)?|level|type|code)"
    r"|age(in)?years|(birth|school|study|academic)year|yearof(birth|study)"
    r"|semester|ethnicity|nationality"
    r"|idcntry|idschool|idclass|idbook|totwgt|jkzone|jkrep|wfst[a-z]+[0-9]*|pv[0-9]+[a-z]+"
)
_MOMENT = (
    r"^[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|^[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}"
    r"|[0-9]:[0-9]{2}:[0-9]{2}"
)
# Status in a text export, and DistributionChannel in any.
_NOT_REAL = {"Status": r"(?i)preview|^survey test$|spam", "DistributionChannel": "^(preview|test)$"}


def recognise(table: Table) -> Platform | None:
    return next((p for p in PLATFORMS if all(map(table.has, p.signature))), None)


def strip_export(table: Table, findings: Findings) -> Table:
    """Take Qualtrics' rows of question text and import ids, and its previews, out of the data."""
    head = [
        {header: str(cells[place].as_py() or "") for header, cells in table.cells.items()}
        for place in range(min(2, len(table)))
    ]
    imports = [
        place
        for place, row in enumerate(head)
        if any(cell.lstrip("{ '\"").startswith("ImportId") for cell in row.values())
    ]
    platform = recognise(table)
    if not imports and (platform is None or platform.name != QUALTRICS.name):
        return table
    # Legacy exports have the question text alone, under which the id column repeats its name.
    legacy = any(header_key(cell) == "responseid" for row in head[:1] for cell in row.values())
    extra = imports[0] + 1 if imports else int(legacy)
    if extra and imports != [0]:
        variables = {h: replace(table.variable(h), question=text) for h, text in head[0].items()}
        table = replace(table, variables=variables)
    table = table.without_rows(np.arange(extra))
    trials = [
        column.rows_where(matching(column.texts, pattern))
        for name, pattern in _NOT_REAL.items()
        if (header := table.find(name))
        for column in [table.labelled(header)]
    ]
    if trials and len(places := np.unique(np.concatenate(trials))):
        findings.note(f"Left out {counted(len(places), 'row')} of previews, tests or spam.")
        table = table.without_rows(places)
    return table


def is_metadata(table: Table, header: str, platform: Platform | None) -> bool:
    """Whether a column of a wide table is plainly not an item."""
    key = header_key(table.repeated.get(header, header))
    if is_personal(key) or _BACKGROUND.fullmatch(key):
        return True
    if platform is not None and re.fullmatch(platform.metadata, key):
        # "Feedback is timely" is a question; "Feedback - Question" is Microsoft's own column.
        quiz_column = re.match(r"(?i)(points|feedback)\s+-\s", header)
        if quiz_column or not key.startswith(("points", "feedback")):
            return True
    column = table.column(header)
    foreign = is_address(column.texts) | matching(column.texts, _MOMENT)
    return bool(2 * column.counts[foreign].sum() > column.counts.sum())
