"""The wording of the demo's items. Their parameters are made up and owe nothing to it."""

import numpy as np
import pandas as pd

DIMENSIONS = ("algebra", "geometry", "statistics")
THEMES = ("abstract", "applied")
AGREEMENT = "Strongly disagree|Disagree|Neutral|Agree|Strongly agree"

STATEMENTS = {
    "clarity": (
        "The teacher explained new ideas clearly.",
        "The examples helped me to understand.",
        "I knew what I was expected to learn.",
        "Difficult topics were broken into steps that I could follow.",
    ),
    "feedback": (
        "My work was returned in good time.",
        "The comments on my work showed me how to improve.",
        "I understood how my work would be marked.",
        "The teacher noticed when the class was lost.",
    ),
    "climate": (
        "I felt free to ask questions.",
        "The teacher treated all students with respect.",
        "The teacher made me want to learn more.",
        "I could get help outside class.",
    ),
    "organisation": (
        "Classes began and ended on time.",
        "The teacher came well prepared.",
        "The materials were ready when I needed them.",
        "The workload was spread evenly over the term.",
    ),
}

# For each dimension and theme: a question about two numbers, and its answer.
QUESTIONS = (
    ("If {m}x + {n} = {mn_plus_n}, what is x?", lambda m, n: n),
    ("A pen costs {m} coins and a bag 3. What do {n} pens and a bag cost?", lambda m, n: m * n + 3),
    ("A rectangle has sides of {m} and {n}. What is its perimeter?", lambda m, n: 2 * (m + n)),
    ("A floor is {m} m by {n} m. How many square metres is it?", lambda m, n: m * n),
    ("{m} numbers have a mean of {n}. What is their sum?", lambda m, n: m * n),
    ("{n} in 20 buses are late. How many per cent is that?", lambda m, n: 5 * n),
)
STIMULUS = "A library lent 12, 18, 15, 9 and 26 books on the five days of one week."
ON_THE_STIMULUS = (
    ("How many books were lent in all?", 80),
    ("What is the mean number of books a day?", 16),
    ("What is the median number of books a day?", 15),
    ("What is the range of the daily numbers?", 17),
)


def rating_items(items: tuple[str, ...]) -> pd.DataFrame:
    """Sixteen statements about teaching, four in each area."""
    rows = [(area, text, AGREEMENT) for area, texts in STATEMENTS.items() for text in texts]
    return pd.DataFrame(rows, pd.Index(items, name="item"), ["area", "text", "options"])


def survey_items(items: tuple[str, ...]) -> pd.DataFrame:
    """Thirty-six multiple-choice questions, twelve a dimension; the last four form a unit."""
    rng = np.random.default_rng(0)
    rows = []
    for number, (wording, solve) in enumerate(QUESTIONS):
        topic = {"dimension": DIMENSIONS[number // 2], "theme": THEMES[number % 2]}
        for m, n in zip(range(3, 9), (7, 9, 6, 8, 12, 11), strict=True):
            text = wording.format(m=m, n=n, mn_plus_n=m * n + n)
            rows.append(topic | _multiple_choice(text, solve(m, n), rng))
    for row, (text, answer) in zip(rows[-4:], ON_THE_STIMULUS, strict=True):
        row |= _multiple_choice(text, answer, rng) | {"unit": "u1", "stimulus": STIMULUS}
    return pd.DataFrame(rows, pd.Index(items, name="item"))


def _multiple_choice(text: str, answer: int, rng: np.random.Generator) -> dict[str, str]:
    place = int(rng.integers(4))
    options = "|".join(str(answer + step - place) for step in range(4))
    return {"text": text, "options": options, "key": "ABCD"[place]}
