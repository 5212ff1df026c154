"""annot as a process: signals, full disks, read-only homes, clusters and workflow engines."""

import gzip
import os
import random
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from sequences import contents, read_fasta, read_rows, write_fasta

import annot

ANNOT = [sys.executable, "-m", "annot"]


@pytest.fixture(scope="module")
def earlier(example, tmp_path_factory):
    return contents(annot.scan(example[0], tmp_path_factory.mktemp("earlier")).folder)


@pytest.fixture(scope="module")
def large(example, tmp_path_factory):
    text = read_fasta(example[0])[1]
    return write_fasta(
        tmp_path_factory.mktemp("large") / "g.fa", **{f"copy{number}": text for number in range(30)}
    )


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_help_imports_nothing_heavy():
    code = "import sys, annot.cli; annot.cli.main(['--help']); print({'numpy', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


def test_a_scan_imports_nothing_that_only_training_or_studies_need(example, earlier, tmp_path):
    code = "import sys, annot; annot.scan(*sys.argv[1:3], genes=sys.argv[3]); print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", code, example[0], tmp_path, example[1]], text=True
    ).split()
    assert not {"sklearn", "matplotlib", "RNA", "pybedtools", "annot.studies", "annot.training"} & set(
        modules
    )


@pytest.mark.parametrize(
    ("number", "threads"), [(signal.SIGINT, "1"), (signal.SIGINT, "2"), (signal.SIGTERM, "2")]
)
def test_an_interrupted_run_leaves_earlier_results_intact(example, large, earlier, tmp_path, number, threads):
    annot.scan(example[0], tmp_path)
    with subprocess.Popen(
        [*ANNOT, "scan", large, "-o", tmp_path, "-t", threads], stderr=subprocess.PIPE, text=True
    ) as run:
        wait_until(lambda: any(path.stat().st_size for path in tmp_path.glob(".*/*/exons.gff3")))
        run.send_signal(number)
        assert "Traceback" not in run.stderr.read()
    assert run.returncode == 128 + number
    assert contents(tmp_path) == earlier


def test_running_out_of_space_leaves_earlier_results_intact(example, earlier, tmp_path):
    annot.scan(example[0], tmp_path)
    run = subprocess.run(
        [*ANNOT, "scan", example[0], "-o", tmp_path, "--exon-threshold", "0.1"], capture_output=True, text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )  # fmt: skip
    assert run.returncode == 1 and "Nothing was written" in run.stderr and "Traceback" not in run.stderr
    assert contents(tmp_path) == earlier


def test_a_closed_pipe_ends_quietly(tmp_path):
    fasta = write_fasta(tmp_path / "in.fa", **{f"r{number}": "GCC" * 9 for number in range(20_000)})
    with subprocess.Popen(
        [*ANNOT, "score", fasta], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        run.stdout.readline()
        run.stdout.close()
        assert [line for line in run.stderr if not line.startswith("Compiling")] == []


def test_an_unwritable_home_is_no_obstacle(tmp_path):
    fasta = write_fasta(tmp_path / "in.fa", a="GCCGAG" * 20)
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name} | {
        "HOME": f"{fasta}/home"
    }
    run = subprocess.run(
        [*ANNOT, "score", fasta], env=environment, capture_output=True, text=True, check=True
    )
    assert run.stdout.splitlines()[1].startswith("a\t120\t")
    assert run.stderr.count("Compiling") == 1


def as_gtf_without_stops(genes):
    for t in genes.transcripts():
        cds, strand = t.cds.copy(), "+" if t.strand > 0 else "-"
        if t.has_stop and (cds[-1 if t.strand > 0 else 0] @ [-1, 1]) > 3:
            cds[(-1, 1) if t.strand > 0 else (0, 0)] -= 3 * t.strand
        rows = [("exon", *exon, ".") for exon in t.exons] + [
            ("CDS", *piece, phase) for piece, phase in zip(cds, t.phases, strict=True)
        ]
        for kind, start, end, phase in rows:
            names = f'gene_id "{t.gene}"; transcript_id "{t.id}";'
            yield f"{t.sequence}\tx\t{kind}\t{start + 1}\t{end}\t.\t{strand}\t{phase}\t{names}"


@pytest.mark.parametrize("form", ["shuffled with CRLF", "GTF on standard input"])
def test_the_same_genes_in_another_form_give_the_same_tracks(example, tmp_path, form):
    clean = annot.scan(example[0], tmp_path / "clean", genes=example[1])
    if form.startswith("GTF"):
        text = "\n".join(as_gtf_without_stops(annot.GeneModels(example[1], annot.Genome(example[0]))))
        subprocess.run(
            [*ANNOT, "scan", example[0], "-a", "-", "-o", tmp_path / "out"],
            input=gzip.compress(text.encode()),
            check=True,
        )
    else:
        lines = ["\t".join(row) + "\r\n" for row in read_rows(example[1])]
        random.Random(0).shuffle(lines)
        (tmp_path / "genes.txt").write_bytes("".join(lines).encode())
        annot.scan(example[0], tmp_path / "out", genes=tmp_path / "genes.txt")
    assert contents(tmp_path / "out") == contents(clean.folder)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and its two workers."""
    distributed = pytest.importorskip("distributed")
    dask, file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    quiet = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        file,
    ]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    # Workers start elsewhere than the run, as they do on a real cluster.
    environment = os.environ | {"PYTHONPATH": str(Path(annot.__file__).parent.parent)}
    processes = [
        subprocess.Popen([*dask, *c, *quiet], cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL)
        for c in commands
    ]
    try:
        with distributed.Client(scheduler_file=str(file), timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client.scheduler.address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_bytes_even_when_a_worker_dies(cluster, example, large, tmp_path):
    address, workers = cluster
    annot.check(example[0], example[2], tmp_path / "check-there", scheduler=address, chunk_size=300_000)
    assert contents(tmp_path / "check-there") == contents(
        annot.check(example[0], example[2], tmp_path / "check-here").folder
    )
    with subprocess.Popen(
        [*ANNOT, "scan", large.name, "-o", tmp_path / "there", "--scheduler", address], cwd=large.parent
    ) as run:
        wait_until(lambda: any(path.stat().st_size for path in tmp_path.glob("there/.*/*/exons.gff3")))
        workers[0].kill()
    assert run.returncode == 0
    assert contents(tmp_path / "there") == contents(annot.scan(large, tmp_path / "here", threads=2).folder)


def test_the_documented_snakemake_rule_runs(example, earlier, tmp_path):
    pytest.importorskip("snakemake")
    guide = (Path(__file__).parent.parent / "docs" / "batch.md").read_text()
    (tmp_path / "Snakefile").write_text(re.search(r"```snakemake\n(.*?)```", guide, re.DOTALL)[1])
    (tmp_path / "genomes").mkdir()
    (tmp_path / "genomes/x.fa.gz").symlink_to(example[0])
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(
        [sys.executable, "-m", "snakemake", "-c2", "results/x/exons.bed"],
        cwd=tmp_path,
        env=environment,
        check=True,
    )
    assert contents(tmp_path / "results/x") == earlier
    assert "short exons" in (tmp_path / "logs/x.log").read_text()
