"""Runs the manual's commands and examples, with the emulated Cortex-M0 as the attached board."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from helihubot.cli.main import COMMANDS
from tests.support import COMMAND, ROOT, cli

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# Setting up is what CI itself does, and `helihubot demo` on a terminal has tests of its own.
SET_UP = re.compile(r"^(make|python -m pip|\.ci/run)\b.*$", re.MULTILINE)
SHELL = """
set -eo pipefail
python() {{ {python} "$@"; }}
helihubot() {{
    case "$1" in
        flash | classify | verify | teach | record | pull) {command} "$@" --port {port} ;;
        *) {command} "$@" ;;
    esac
}}
"""
PINS = """
from random import randint
class Pin:
    IN = OUT = PULL_DOWN = 0
    def __init__(self, *arguments): pass
    def value(self, level=0): pass
    on = off = value
class ADC(Pin):
    def read_u16(self): return randint(1000, 60000)
def time_pulse_us(*arguments): return randint(200, 20000)
"""


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    cli("demo", "--plain", "-o", folder)
    return folder


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:sh|python)")], ids=lambda page: page.name
)
def test_examples_run(page, m0, simulated, tmp_path):
    if page.name == "tutorial.md":
        m0.put({"machine.py": PINS})
    else:
        shutil.copy(simulated / "readings.csv", tmp_path)
    script = SET_UP.sub("", blocks(page, "sh")).replace("--seconds 10", "--seconds 2")
    python, command = shlex.quote(sys.executable), shlex.join(COMMAND)
    script = SHELL.format(python=python, command=command, port=m0.port) + script
    result = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr

    code = blocks(page, "python")
    if "import perceptron" in code:
        cli("flash", simulated / "model.json", "--port", m0.port)
        m0.run(code, reset=True)
    else:
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    link = r"\]\((?!https:)([^)#]*)#?([^)]*)\)"
    for path, anchor in re.findall(link, page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []


def test_the_messages_to_look_up_are_ones_that_the_product_prints():
    files = [file for folder in ("host", "firmware") for file in (ROOT / folder).rglob("*.py")]
    source = re.sub(r'"\s+f?"', "", "".join(file.read_text("utf-8") for file in files))
    tables = (ROOT / "docs/troubleshooting.md").read_text("utf-8").partition("## The port")[2]
    messages = re.findall(r"`([^`]+)`", "".join(re.findall(r"^\|[^|]*", tables, re.MULTILINE)))
    assert messages
    assert [message for message in messages if message not in source] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_manual(command):
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    options = set(re.findall(r"--[a-z-]+[a-z]", cli(command, "--help").stdout)) - {"--output"}
    assert {option for option in options if option not in manual} == set()
