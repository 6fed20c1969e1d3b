"""The manual's examples, run in order in an empty folder.

A `console` block's commands must print what follows them, and a `pycon` block is a doctest. A block whose info
string has `title="NAME"` is written to that file first. Other blocks are not run.
"""

import doctest
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
# Their examples are left to `make full`.
SLOW_PAGES = {"data.md", "experiments.md", "forecasts.md", "paper.md", "samplers.md"}


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def run_console(text, cli):
    """Each command runs in this process, which spares it the imports. It may end in `> FILE`."""
    for example in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        line, _, expected = example.partition("\n")
        command, _, output_file = line.partition(" > ")
        program, *arguments = shlex.split(command)
        if program == "python":
            runpy.run_path(*arguments)
            continue
        assert program == "mobayes", line
        done = cli(*arguments)
        assert (done.exit_code != 0) == expected.startswith("Error:"), f"{line}\n{done.stderr}"
        printed = done.stderr if done.exit_code else done.stdout
        if output_file:
            Path(output_file).write_text(printed, encoding="utf-8")
            printed = ""
        assert doctest.OutputChecker().check_output(expected, printed, FLAGS), f"{line}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, id=page.name, marks=[pytest.mark.full] if page.name in SLOW_PAGES else []) for page in PAGES],
)
def test_examples(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    for language, title, body in BLOCK.findall(text):
        if title:
            Path(title).write_text(body, encoding="utf-8")
        elif language == "console":
            run_console(body, cli)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(body, names, page.name, str(page), 0)
            assert doctest.DocTestRunner(optionflags=FLAGS).run(example, clear_globs=False).failed == 0
            names = example.globs


def test_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name})" not in readme] == []


def test_references_cover_every_option_and_public_name():
    import mobayes
    from mobayes.cli import main

    def options(command):
        own = [parameter.opts[-1] for parameter in command.params if parameter.opts[-1].startswith("--")]
        return own + [name for child in getattr(command, "commands", {}).values() for name in options(child)]

    commands, api = ((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("commands.md", "api.md"))
    assert [option for option in options(main) if option not in commands] == []
    for package in (mobayes, mobayes.lbl):
        assert [name for name in package.__all__ if getattr(package, name) and f"`{name}" not in api] == []


def test_the_reference_describes_every_result_type():
    import mobayes
    from mobayes.core.formatting import Printable

    api = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    for package in (mobayes, mobayes.lbl):
        classes = [each for name in package.__all__ if isinstance(each := getattr(package, name), type)]
        results = [each.__name__ for each in classes if issubclass(each, Printable)]
        assert [name for name in results if f"- **`{name}`**: " not in api] == []


@pytest.mark.parametrize("number", [1, 2, 3])
def test_bayesian_paper_figures(number, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "paper_figures")
    monkeypatch.setattr(sys, "argv", ["script", "--out", str(tmp_path)])
    runpy.run_path(str(ROOT / "paper_figures" / f"bayes_figure{number}.py"))
    assert b"/CIDFontType2" in (tmp_path / f"bayes_figure{number}.pdf").read_bytes()  # text, in TrueType


@pytest.mark.full
@pytest.mark.parametrize("number", range(1, 8))
def test_network_paper_figures(number, tmp_path):
    shutil.copy(ROOT / "tests" / "stored" / "model-v1.npz", tmp_path / "classifier.npz")
    subprocess.run(
        [sys.executable, ROOT / "paper_figures" / f"network_figure{number}.py", "--out", tmp_path], check=True
    )
    assert b"/CIDFontType2" in (tmp_path / f"network_figure{number}.pdf").read_bytes()  # text, in TrueType
