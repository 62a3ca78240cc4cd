"""The ``[service]`` table of a test's file."""

from typing import Annotated

from pydantic import Field

from setcat_bayes.settings import Settings


class Words(Settings):
    """All that the respondent's pages say, so that they can be translated."""

    start: str = "Start"
    resume: str = "Continue"
    done: str = "Done"
    next: str = "Next"
    skip: str = "Skip this question"
    question: str = "Question"
    of: str = "of"
    of_at_most: str = "of at most"
    time_left: str = "Time left"
    your_answer: str = "Your answer"
    saved: str = "Each answer is saved as you go. You can close this page and come back."
    timed: str = "This test is timed. The clock keeps running if you close the page."
    thanks: str = "Thank you. Your answers are saved, and you can close this page."
    anonymous: str = "This is anonymous: once you finish, nothing ties your answers to your link."
    confidential: str = (
        "The organiser can see your answers. Those you rate get only the scores of whole groups."
    )
    choose: str = "Give an answer to go on."
    already_answered: str = "You had already answered that question. Your first answer stands."
    unknown_link: str = "This link does not work. Check that it is whole, or ask for a new one."
    try_again: str = "That could not be saved just now. Wait a moment, then reload this page."


class ServiceSettings(Settings):
    """How a test is stored and shown. The engine reads none of this."""

    name: Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,200}$")] | None = None
    title: str | None = None
    instructions: str = ""
    items: str | None = None  # a table of wording, which overrides the bank's
    anonymous: bool = False
    skipping: bool = True
    min_raters: Annotated[int, Field(ge=5)] = 5
    language: str = "en"
    direction: Annotated[str, Field(pattern="^(ltr|rtl)$")] = "ltr"
    words: Words = Field(default_factory=Words)
