"""Input decks that are filled in for each run of a command."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import pdebench as pb

INPUTS = {"a": (0, 4), "length": (-3e-7, 1e-7)}
POINT = [[0.5, 0]]
A, LENGTH = pb.Inputs(INPUTS).to_physical(POINT)[0].tolist()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write(path, text, mode=0o644):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text if isinstance(text, bytes) else text.encode())
    Path(path).chmod(mode)


def seen(*arguments, inputs=INPUTS, point=POINT, **options):
    """The run's folder, as a command finds it."""
    kept = Path("seen").absolute()
    shutil.rmtree(kept, ignore_errors=True)
    script = f"cp -Rp . '{kept}'; echo \"$@\" > '{kept}/arguments'; echo 1"
    pb.Command(["sh", "-c", script, "sh", *arguments], inputs, **options).values(point)
    return kept


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("encoding", "name"), [("utf-8", "µ"), ("utf-8-sig", "µ"), ("cp1252", "mu")])
def test_only_the_names_change(encoding, name, ending):
    text = 'µm ° {{ nu @; }} {} ${a} $a { a } {print} {"k":{"a":@}} {@, #}\n\\1 {é}'.replace("\n", ending)
    template = text.replace("@", "{a}").replace("#", f"{{{name}}}").encode(encoding)
    write("deck.in", template)
    filled = (seen(templates="deck.in", inputs={"a": (0, 4), name: (0, 1)}) / "deck.in").read_bytes()
    assert filled == text.replace("@", "3.0").replace("#", "0.5").encode(encoding)
    assert Path("deck.in").read_bytes() == template


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_deck_whose_names_cannot_be_read_is_refused(encoding):
    write("deck.in", "{µ}".encode(encoding))
    with pytest.raises(pb.InputError, match="as UTF-8"):
        pb.Command("cat", {"µ": (0, 1)}, templates="deck.in")


def test_numbers_keep_all_their_digits_and_fixed_counts_stay_whole():
    write("my deck.json", "[{a}, {length}, {tiny}, {cells}]")
    inputs = pb.Inputs(INPUTS | {"cells": {"value": 40}, "tiny": (1e-200, 2e-200)})
    point = np.random.default_rng(0).uniform(-1, 1, 3)
    text = (seen(templates="my deck.json", inputs=inputs, point=point) / "my deck.json").read_text()
    assert json.loads(text) == [*inputs.to_physical(point), 40] and text.endswith(" 40]") and len(text) < 90


def test_decks_keep_their_places_and_arguments_lead_to_the_filled_ones(folder):
    for path in ("case/0/U", "decks/main.in", "one/input", "two/input"):
        write(path, "{a} {length}", 0o444)
    write("case/mesh", "{a}")
    templates = ["case/0/U", "./decks/main.in,one/input", folder / "two/input"]
    kept = seen("./case", f"--in={folder}/decks/main.in", "case/mesh", templates=templates, files=["case"])
    for path in ("case/0/U", "decks/main.in", "main.in", "one/input", "two/input"):
        assert list(map(float, (kept / path).read_text().split())) == [A, LENGTH]
    assert (kept / "case/mesh").read_text() == "{a}" and not (kept / "input").exists()
    assert (kept / "arguments").read_text() == "case --in=decks/main.in case/mesh\n"


@pytest.mark.parametrize("scratch", [True, False])
def test_the_program_itself_may_be_a_template(scratch):
    write("run.sh", script := '#!/bin/sh\na={a}; Length={length}\necho "${a}" "${Length}" $#\n', 0o755)
    f, gradients = pb.Command("./run.sh", INPUTS, templates=["run.sh"], scratch=scratch).evaluate(POINT)
    assert f == A and gradients.tolist() == [[2 * LENGTH, 0]] and Path("run.sh").read_text() == script


def test_without_a_scratch_folder_the_deck_must_be_an_argument(folder):
    write("deck.in", "{a}")
    model = pb.Command("cat deck.in", "a=0:1", templates=["deck.in"], scratch=False, threads=2)
    run = pb.sample(model, 8, gradients=False)
    assert np.array_equal(run.f, run.inputs.to_physical(run.x)[:, 0])
    assert [path.name for path in folder.iterdir()] == ["deck.in"] and Path("deck.in").read_text() == "{a}"
    with pytest.raises(pb.InputError, match=r"deck\.in itself, which is never overwritten"):
        pb.Command(["sh", "-c", "cat deck.in"], "a=0:1", templates=["deck.in"], scratch=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{a} {length} {lenght}", r"has \{lenght\}.*did you mean \{length\}"),
        ("{A} {length}", r"did you mean \{a\}"),
        ("{a}", r"neither the command nor its templates have \{length\}"),
        ("{b} {length}", r"have \{a\}.*they have \{b\}"),
        ("${a} {length}", r"has \$\{a\}, but only \{a\} itself"),
    ],
)
def test_a_misspelt_or_unused_name_is_refused(text, message):
    write("deck.in", text)
    with pytest.raises(pb.InputError, match=message):
        pb.Command("cat deck.in", INPUTS, templates=["deck.in"])


def test_other_words_in_braces_are_named():
    write("deck.in", "{a} {speed}")
    model = pb.Command("cat deck.in {length}", INPUTS, templates=["deck.in"])
    assert "{speed} stayed unfilled" in model.details()["notes"][0]
    with pytest.raises(pb.SampleError, match=r"\{speed\} stayed unfilled"):
        model.values(POINT)


@pytest.mark.parametrize(
    ("path", "message"), [("absent.in", "cannot read the template"), (".", "is a folder")]
)
def test_a_template_must_be_a_file(path, message):
    with pytest.raises(pb.InputError, match=message):
        pb.Command("cat", INPUTS, templates=[path])


def test_samples_of_a_changed_deck_are_refused():
    def check(samples):
        model = pb.Command(["sh", "-c", "tail -1 deck.in"], "a=0:1", templates=["deck.in"])
        return pb.check(model, samples, out="run.h5")

    write("deck.in", "mesh 1\n{a}")
    assert np.array_equal(check(4).f, check(6).f[:4])
    write("deck.in", "mesh 2\n{a}")
    with pytest.raises(pb.InputError, match=r"deck\.in has changed"):
        check(8)


@pytest.mark.parametrize("answer", ["$1 $2 $3", "$1 f; echo [ $2 7 $3 ]", "$1 f; echo [ $2 $3 ]"])
def test_fixed_inputs_reach_a_model_and_may_have_derivatives(answer):
    inputs = {"a": (0, 2), "n": {"value": 5}, "b": (1, 3)}
    command = pb.Command(["sh", "-c", f"echo {answer}", "sh"], inputs)
    functions = [lambda b, n, a: (a, [n, b]), lambda x: (x[0], [x[1], 7, x[2]])]
    for model in (command, *(pb.Function(function, inputs) for function in functions)):
        f, gradient = model.evaluate([0.0, 0.0])
        assert f == 1 and gradient.tolist() == [5, 2]
