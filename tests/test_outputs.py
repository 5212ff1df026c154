import errno
import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annot.errors import AnnotError
from annot.io import text
from annot.io.outputs import output_file, output_folder


def fill(staging, names, content):
    for name in names:
        (staging / name).write_text(content)
    (staging / "summary.json").write_text(json.dumps({"program": "annot 0", "files": names, "run": content}))


def run(folder, names, content, inputs=()):
    with output_folder(folder, inputs) as staging:
        fill(staging, names, content)


def listing(folder):
    return {path.name: path.is_file() and path.read_text() for path in folder.iterdir()}


def test_a_second_run_replaces_its_own_files_only(tmp_path):
    run(tmp_path, ["a.bed", "b.bed"], "old")
    (tmp_path / "mine.bed").write_text("mine")
    run(tmp_path, ["a.bed"], "new")
    assert listing(tmp_path).keys() == {"a.bed", "mine.bed", "summary.json"}
    assert listing(tmp_path)["a.bed"] == "new"


@pytest.mark.parametrize("program", ["annot 0", "other 1"])
def test_a_summary_cannot_have_other_files_removed(tmp_path, program):
    folder = tmp_path / "out"
    folder.mkdir()
    outside, inside = tmp_path / "outside", folder / "inside"
    outside.touch()
    inside.touch()
    (folder / "summary.json").write_text(
        json.dumps({"program": program, "files": ["../outside", str(outside), "inside"]})
    )
    run(folder, [], "new")
    assert outside.exists() and inside.exists() == (program == "other 1")


@pytest.mark.parametrize(
    ("failure", "seen"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt),
        (SystemExit(143), SystemExit),
        (OSError(errno.ENOSPC, "No space left on device"), AnnotError),
    ],
)
def test_a_failed_run_changes_nothing(tmp_path, failure, seen):
    run(tmp_path, ["a.bed"], "old")
    before = listing(tmp_path)
    for folder in (tmp_path, tmp_path / "new" / "deeper"):
        with pytest.raises(seen), output_folder(folder, []) as staging:
            fill(staging, ["a.bed"], "new")
            raise failure
    assert listing(tmp_path) == before


@pytest.mark.parametrize("failing", range(6))
def test_a_failure_among_the_moves_is_undone(tmp_path, monkeypatch, failing):
    run(tmp_path, ["a.bed", "z.bed"], "old")
    before, rename, calls = listing(tmp_path), Path.rename, iter(range(99))

    def flaky(source, target):
        if next(calls) == failing:
            raise OSError(errno.EIO, "Input/output error")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", flaky)
    with pytest.raises(AnnotError):
        run(tmp_path, ["a.bed", "y.bed"], "new")
    assert listing(tmp_path) == before


def test_a_summary_is_present_only_beside_its_own_files(tmp_path, monkeypatch):
    run(tmp_path, ["a.bed", "z.bed"], "old")
    rename, states = Path.rename, []

    def watched(source, target):
        rename(source, target)
        signal.raise_signal(signal.SIGINT)
        states.append((tmp_path / "summary.json").exists())

    monkeypatch.setattr(Path, "rename", watched)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, ["a.bed", "z.bed"], "new")
    assert states == [False] * 5 + [True]
    assert listing(tmp_path)["z.bed"] == "new"


def test_a_killed_runs_remains_go_with_the_next_run(tmp_path):
    run(tmp_path, ["a.bed"], "old")
    code = (
        "import os, pathlib, sys; from annot.io.outputs import output_folder\n"
        "with output_folder(pathlib.Path(sys.argv[1]), []) as staging:\n"
        "    (staging / 'a.bed').write_text('half'); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == -9
    assert listing(tmp_path)["a.bed"] == "old" and len(listing(tmp_path)) == 3
    run(tmp_path, ["a.bed"], "new")
    assert listing(tmp_path).keys() == {"a.bed", "summary.json"}


def test_runs_at_once_do_not_mix(tmp_path):
    folder, all_staged = tmp_path / "out", threading.Barrier(4, timeout=30)

    def job(name):
        with output_folder(folder, []) as staging:
            fill(staging, ["a.bed", name], name)
            all_staged.wait()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(job, "wxyz"))
    winner = listing(folder)["a.bed"]
    assert listing(folder).keys() == {"a.bed", winner, "summary.json"}


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_no_spelling_of_an_input_is_overwritten_or_removed(tmp_path, link):
    folder = tmp_path / "out"
    run(folder, ["genes.gff3"], "old")
    link(folder / "genes.gff3", tmp_path / "input")
    inputs = [tmp_path / "input", None]
    for output in (output_file(folder / "genes.gff3", inputs), output_folder(folder, inputs, ["genes.gff3"])):
        with pytest.raises(AnnotError, match="overwrite an input"), output:
            pytest.fail("the work began")
    with pytest.raises(AnnotError, match="overwrite an input"):
        run(folder, ["genes.gff3"], "new", inputs)
    run(folder, ["a.bed"], "new", inputs)
    assert listing(folder)["genes.gff3"] == "old"


def test_one_file_appears_with_its_index_and_leaves_results_alone(tmp_path):
    run(tmp_path, ["a.bed"], "old")
    with output_file(tmp_path / "out.vcf.gz", []) as staged:
        staged.write_text("rows")
        staged.with_name("out.vcf.gz.tbi").write_text("index")
        assert not (tmp_path / "out.vcf.gz").exists()
    assert listing(tmp_path).keys() == {"a.bed", "summary.json", "out.vcf.gz", "out.vcf.gz.tbi"}


def test_a_pipe_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with output_file(tmp_path / "pipe", []) as staged:
        assert staged == tmp_path / "pipe"
    assert staged.is_fifo()


def test_a_file_in_the_folders_place_is_refused(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(AnnotError, match="Not a directory"):
        run(tmp_path / "out", [], "new")


@settings(derandomize=True)
@given(st.text() | st.text('=+-@\t\n\r"; &,%41'))
def test_users_text_stays_text(value):
    escaped, cell = text.gff_escape(value), text.spreadsheet_text(value)
    assert unquote(escaped) == value and not set(escaped) & set(";=&,\t\n\r")
    assert len(f"{cell}x".splitlines()) == 1 and "\t" not in cell
    assert not cell.strip().startswith(tuple('=+-@"'))


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE", 10)
    (tmp_path / "long").write_text("x" * 50)
    with pytest.raises(AnnotError, match="over the limit"):
        list(text.open_text(tmp_path / "long"))
