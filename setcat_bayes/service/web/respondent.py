"""The respondent's pages. A link opens its own tasks, and never learns a score or a key."""

import math
from typing import Annotated

from fastapi import APIRouter, Form
from starlette.responses import Response

from setcat_bayes.service.refusals import Conflict, Unknown
from setcat_bayes.service.roster import Task
from setcat_bayes.service.served import ServedTest
from setcat_bayes.service.sittings import MAX_TEXT, Sitting
from setcat_bayes.service.web.pages import Pages

GRACE_SECONDS = 5.0  # for an answer sent as the clock ran out


def routes(test: ServedTest, pages: Pages) -> APIRouter:
    router = APIRouter(prefix="/r/{link}", include_in_schema=False)
    roster, sittings, words = test.roster, test.sittings, test.settings.words

    def find_task(link: str, number: int) -> Task:
        tasks = roster.tasks(link)
        if not 1 <= number <= len(tasks):
            raise Unknown("no such task.", "link")
        return tasks[number - 1]

    def under_way(link: str, task: Task) -> Sitting | None:
        sitting = roster.under_way(link, task)
        if sitting is not None and sittings.seconds_left(sitting) < -GRACE_SECONDS:
            sittings.end(sitting)
            return roster.under_way(link, task)
        return sitting

    def item_page(link: str, number: int, status: int = 200, notice: str = "") -> Response:
        task = find_task(link, number)
        sitting = under_way(link, task)
        if sitting is not None and sittings.seconds_left(sitting) <= 0:
            sittings.end(sitting)
            sitting = under_way(link, task)
        if sitting is None or sitting.item is None:
            return pages.redirect(f"/r/{link}")
        seconds_left = sittings.seconds_left(sitting)
        return pages.render(
            "item",
            status,
            here=f"{pages.root}/r/{link}/{number}",
            label=task.label,
            wording=test.wording[sitting.item],
            step=len(sitting.session.answers) + 1,
            length=test.engine.length,
            fixed_length=not test.engine.settings.stops_early,
            seconds_left=math.ceil(seconds_left) if math.isfinite(seconds_left) else None,
            max_text=MAX_TEXT,
            notice=notice,
        )

    @router.get("")
    async def tasks_page(link: str) -> Response:
        tasks = roster.tasks(link)
        begun = [under_way(link, task) for task in tasks]
        if len(tasks) == 1 and begun[0] is not None:
            return pages.redirect(f"/r/{link}/1")
        states = [roster.state(task) for task in tasks]
        notes = [words.saved]
        if test.engine.time_limit is not None:
            notes.append(words.timed)
        if test.is_campaign:
            notes.append(words.anonymous if test.settings.anonymous else words.confidential)
        return pages.render(
            "tasks",
            here=f"{pages.root}/r/{link}",
            tasks=list(zip(tasks, states, strict=True)),
            all_done=set(states) == {"done"},
            notes=notes,
        )

    # A form, not a link: mail scanners open links, and must not start anybody's test.
    @router.post("/{number}/start")
    async def start(link: str, number: int) -> Response:
        roster.start(link, find_task(link, number))
        return pages.redirect(f"/r/{link}/{number}")

    @router.get("/{number}")
    async def show(link: str, number: int) -> Response:
        return item_page(link, number)

    @router.post("/{number}")
    async def answer(
        link: str,
        number: int,
        step: Annotated[int, Form(ge=1)],
        choice: Annotated[int, Form()] = 0,
        text: Annotated[str, Form()] = "",
        skip: Annotated[bool, Form()] = False,
    ) -> Response:
        task = find_task(link, number)
        sitting = under_way(link, task)
        if sitting is None or sitting.item is None:
            return pages.redirect(f"/r/{link}")
        given = sitting.session.answers
        if step > len(given) + 1:
            return item_page(link, number, 409, words.choose)
        item = given[step - 1].item if step <= len(given) else sitting.item
        scores = test.wording[item].scores
        text = text.replace("\r\n", "\n").strip()
        seconds = sittings.seconds_taken(sitting)
        try:
            if skip and test.settings.skipping:
                sittings.skip(sitting, item, seconds)
            elif 1 <= choice <= len(scores):
                sittings.answer(sitting, item, scores[choice - 1], seconds)
            elif not scores and 0 < len(text) <= MAX_TEXT:
                sittings.answer(sitting, item, None, seconds, text)
            else:
                return item_page(link, number, 422, words.choose)
        except Conflict:
            return item_page(link, number, 409, words.already_answered)
        return pages.redirect(f"/r/{link}/{number}" if under_way(link, task) else f"/r/{link}")

    return router
