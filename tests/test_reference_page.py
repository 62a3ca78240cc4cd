"""The manual lists exactly the commands and options that exist, and every public name and key."""

import re
from importlib import import_module
from pathlib import Path

import pytest

import setcat_bayes
from setcat_bayes.cli import COMMANDS

DOCS = Path(__file__).parents[1] / "docs"
PAGE = (DOCS / "reference.md").read_text(encoding="utf-8")
SECTIONS = re.split(r"^#+ ", PAGE, flags=re.MULTILINE)
OPTION = r"--[a-z][a-z-]*"
ROOT = Path(setcat_bayes.__file__).parent
PACKAGES = sorted(
    ".".join(path.parent.relative_to(ROOT.parent).parts)
    for path in [ROOT / "__init__.py", *ROOT.glob("*/__init__.py")]
    if "__all__" in path.read_text(encoding="utf-8")
)


def section(heading):
    found = [text for text in SECTIONS if re.match(heading, text)]
    assert len(found) == 1, f"{len(found)} sections are headed {heading}"
    return found[0]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_is_listed_with_its_options(setcat, command):
    text = section(f"`setcat {command}[ `]")
    for shared in ("Reading", "Fitting"):
        if f"(#{shared.lower()}-options)" in text:
            text += section(f"{shared} options")
    status, printed = setcat(command, "--help")
    offered = set(re.findall(f"^  ({OPTION})", printed, flags=re.MULTILINE))
    assert status == 0
    assert {"--help", *re.findall(OPTION, text)} == offered


@pytest.mark.parametrize("package", PACKAGES)
def test_every_exported_name_is_listed(package):
    listed = set(re.findall(r"`(\w+)[`(]", section(f"`{package}`")))
    assert set(import_module(package).__all__) - listed == set()


@pytest.mark.parametrize(
    ("module", "name", "pages"),
    [
        ("data", "DataSpec", ["inputs"]),
        ("calibration.spec", "ModelSpec", ["models", "calibration", "reference", "inputs"]),
        ("calibration.spec", "Sampling", ["calibration"]),
        ("cat", "AdaptiveSettings", ["adaptive-testing"]),
        ("cat.constraints.blueprint", "Rule", ["adaptive-testing"]),
        ("cat.rating.settings", "CampaignSettings", ["campaigns", "adaptive-testing"]),
        ("service.settings", "ServiceSettings", ["service"]),
        ("simulation.plan", "StudyFile", ["studies"]),
        ("simulation.ratings", "Classes", ["studies"]),
        ("simulation.surveys", "Sample", ["studies"]),
        ("simulation.surveys", "Trial", ["studies"]),
        ("simulation.banks", "ItemPool", ["studies"]),
        ("simulation.banks", "RatingPool", ["studies"]),
    ],
)
def test_every_key_of_a_file_is_explained(module, name, pages):
    text = "".join((DOCS / f"{page}.md").read_text(encoding="utf-8") for page in pages)
    explained = set(re.findall(r"(?:`|`--|\[)(\w+)", text))
    keys = getattr(import_module(f"setcat_bayes.{module}"), name).model_fields
    assert set(keys) - explained == set()
