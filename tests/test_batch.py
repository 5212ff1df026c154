import subprocess
import sys

import pytest
from sequences import contents, read_fasta, read_rows, read_table, write_fasta, write_rows

import annot
from annot.cli import main
from annot.io.sheet import read_sheet


@pytest.fixture
def inputs(example, tmp_path):
    name, text = read_fasta(example[0])
    folder = tmp_path / "in"
    folder.mkdir()
    write_fasta(folder / "a.fa", **{name: text})
    write_fasta(folder / "b.fa", b=text[700_000:])
    write_rows(folder / "a.gff", read_rows(example[2]))
    return folder


def sheet(folder, text):
    (folder / "sheet.csv").write_bytes(text.encode())
    return folder / "sheet.csv"


@pytest.mark.parametrize(
    "text",
    [
        "sample,genome,genes\none,a.fa,a.gff\ntwo,b.fa,\n",
        "\ufeffSample;GENOME;Genes;Notes\r\none;a.fa;a.gff;x, y\r\n;;;\r\n\r\ntwo;b.fa;;\r\n",
        "genes\tsample\tgenome\na.gff\tone\ta.fa\n\ttwo\tb.fa",
        'My samples,,\n"sample", "genome", "genes"\n one , "a.fa", a.gff\ntwo,b.fa,NA,,\n',
        "sep=;\rsample;genome;genes\rone;a.fa;a.gff\rtwo;b.fa\r",
    ],
)
def test_sheets_read_alike_however_they_were_saved(inputs, text):
    samples, problems = read_sheet(sheet(inputs, text))
    assert not problems
    assert [sample[1:4] for sample in samples] == [
        ("one", inputs / "a.fa", inputs / "a.gff"),
        ("two", inputs / "b.fa", None),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,fasta\nx,a.fa\n", "no header"),
        ("sample,genome\n", "no samples"),
        ("sample,genome,gene\nx,a.fa,a.gff\n", "did you mean 'genes'"),
        ("sample,genome\nx,a.fa,a.gff\n", "line 2: more cells"),
        ("sample,genome\nx,a.fa\nX,b.fa\n", "line 3: the sample 'X' is on line 2"),
        ("sample,genome\nx,a.fa\ny,c.fa\n", "line 3: there is no file"),
        ("sample,genome,model\nx,a.fa,mouse\n", "is no model"),
        ("sample,genome,command\nx,a.fa,check\n", "genes column"),
        *(
            (f"sample,genome\n{name},a.fa\n", "cannot name a folder")
            for name in ("..", "../x", "/x", "a\\b", "", "samples.tsv")
        ),
    ],
)
def test_a_bad_sheet_is_refused_before_any_work(inputs, tmp_path, refusal, text, cause):
    assert cause in refusal("batch", sheet(inputs, text), "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_one_failure_stops_nothing_else(inputs, tmp_path, capsys):
    rows = "sample,genome,genes,command\nbad,a.gff,,\n=1+1,b.fa,,\nchecked,a.fa,a.gff,check\n"
    assert main(["batch", str(sheet(inputs, rows)), "-o", str(tmp_path / "out")]) == 1
    table = read_table(tmp_path / "out/samples.tsv")
    assert [(row["sample"], row["status"]) for row in table] == [
        ("bad", "failed"),
        ("'=1+1", "done"),
        ("checked", "done"),
    ]
    assert "FASTA" in table[0]["message"] and int(table[1]["exons"]) > 0 and int(table[2]["pieces"]) > 0
    assert capsys.readouterr().out == (tmp_path / "out/samples.tsv").read_text()
    assert contents(tmp_path / "out/=1+1") == contents(annot.scan(inputs / "b.fa", tmp_path / "alone").folder)


def test_only_what_changed_is_done_again(inputs, model, tmp_path):
    path, out = sheet(inputs, "sample,genome,genes\none,a.fa,a.gff\ntwo,b.fa,\n"), tmp_path / "out"

    def redone(**options):
        return [
            outcome.sample
            for outcome in annot.batch(path, out, tracks="exons", **options)
            if not outcome.result.was_finished
        ]

    assert redone() == ["one", "two"]
    assert redone(threads=2) == []
    write_rows(inputs / "a.gff", read_rows(inputs / "a.gff")[:40])
    assert redone() == ["one"]
    (out / "two/exons.bed").unlink()
    assert redone() == ["two"]
    assert redone(exon_threshold=0.9) == ["one", "two"]
    for file in model.folder.iterdir():
        (inputs / file.name).write_bytes(file.read_bytes() + b" " * (file.suffix == ".json"))
    assert redone(exon_threshold=0.9, model=inputs) == ["one", "two"]


def test_a_killed_batch_resumes(inputs, tmp_path):
    path = sheet(inputs, "sample,genome\n" + "".join(f"s{number},a.fa\n" for number in range(8)))
    out = tmp_path / "out"
    with subprocess.Popen(
        [sys.executable, "-m", "annot", "batch", path, "-o", out], stderr=subprocess.PIPE, text=True
    ) as run:
        next(line for line in run.stderr if line.startswith("[2/8]"))
        run.kill()
    assert not (out / "samples.tsv").exists()
    first = (out / "s0/exons.bed").stat()
    outcomes = annot.batch(path, out)
    assert [outcome.result.was_finished for outcome in outcomes][::7] == [True, False]
    assert (out / "s0/exons.bed").stat().st_mtime_ns == first.st_mtime_ns
    assert all(contents(out / f"s{number}") == contents(out / "s0") for number in range(8))
    assert {entry.name for entry in out.iterdir()} == {
        "samples.tsv",
        *(outcome.sample for outcome in outcomes),
    }
