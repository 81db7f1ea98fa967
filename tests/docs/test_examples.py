"""Every Python example of the README and the manual runs as written, and prints what its page shows.

A page's examples run in order, as one script in an empty folder. A block that follows "Save this as `NAME`"
is first written to that file. A `text` block straight after an example is its output.
"""

import inspect
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import pytest
from markdown_it import MarkdownIt

import pdebench as pb

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


class Block(NamedTuple):
    language: str
    text: str
    line: int
    saved_as: str | None
    output: str | None


def blocks_of(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    for index, token in enumerate(tokens):
        if token.type == "fence":
            paragraph = tokens[index - 2].content if tokens[index - 1].type == "paragraph_close" else ""
            name = re.search(r"Save\sthis\sas\s`(.+?)`", paragraph)
            output = next((after.content for after in tokens[index + 1 :][:1] if after.info == "text"), None)
            yield Block(token.info, token.content, token.map[0] + 1, name and name[1], output)


def has_examples(page):
    return any(block.language == "python" for block in blocks_of(page))


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    plt.close("all")
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(file.stem, None)


@pytest.mark.parametrize("page", [*filter(has_examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run_and_print_what_the_page_shows(page, empty_folder, capsys):
    scope = {"__name__": "__main__"}
    for block in blocks_of(page):
        if block.saved_as:
            Path(block.saved_as).write_text(block.text, encoding="utf-8")
        if block.language == "python":
            # The blank lines make a traceback name the line of the page.
            exec(compile("\n" * block.line + block.text, page, "exec"), scope)
            printed = capsys.readouterr().out
            assert block.output in (None, printed), f"{page.name}, line {block.line} prints:\n{printed}"


def test_the_examples_of_the_api_reference_run_and_their_models_are_right(empty_folder):
    docstrings = "\n".join(inspect.getdoc(getattr(pb, name)) for name in pb.__all__)
    scope = {"pb": pb}
    for example in re.findall(r"::\n((?:\n| {4}.*)+)", docstrings):
        exec(textwrap.dedent(example), scope)
    models = [value() for value in scope.values() if inspect.isclass(value) and issubclass(value, pb.Model)]
    assert models
    assert all(pb.taylor_test(model).passed for model in models)


def test_the_examples_that_use_mpi_run_on_two_ranks_too(tmp_path):
    examples = [block.text for page in PAGES for block in blocks_of(page) if block.language == "python"]
    scripts = [text for text in examples if "mpi4py" in text]
    assert scripts
    for script in scripts:
        command = ["mpiexec", "-n", "2", sys.executable, "-m", "mpi4py", "-c", script]
        job = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert job.returncode == 0, job.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_escapes_under_another_label(page):
    languages = {block.language.partition("}")[0] for block in blocks_of(page)}
    assert languages <= {
        "",
        "python",
        "text",
        "sh",
        "console",
        "toml",
        "{include",
        "{literalinclude",
        "{toctree",
    }
