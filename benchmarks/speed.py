"""Speed and memory of each command, beside its peers in the same run. Run it on an otherwise idle machine."""

import gzip
import re
import shutil
import sys
import time

import numpy as np
from harness import ANNOT, EXAMPLE, Bench, show, timed
from sklearn.metrics.pairwise import rbf_kernel
from threadpoolctl import threadpool_limits

import annot
from annot import dna
from annot.coding.sliding import WINDOW
from annot.coding.zcurve import NAMES
from annot.network import affine
from annot.strand import Strand

SNAP = ["snap-hmm", "-lcmask", "-quiet", "/usr/share/snap/HMM/mam46.hmm"]
COPIES = 48  # of chr20 in 3 Gb; their genes have 2.7 million rows, of GENCODE's order


def best(run, repeats=3):
    """The quickest of several runs, the first of which may compile and index."""
    return min(run() for _ in range(repeats))


def api(function, *arguments, **options):
    def once():
        began = time.perf_counter()
        function(*arguments, **options)
        return time.perf_counter() - began

    return best(once)


def chr20_text(bench):
    return annot.Genome(bench.chr20).text("chr20", 0, 63_025_520)


def write_fasta(path, records):
    if not path.exists():
        with path.open("w") as fasta:
            for name, text in records:
                fasta.write(f">{name}\n")
                fasta.writelines(text[start : start + 60] + "\n" for start in range(0, len(text), 60))
    return path


def tiled(bench, copies, per_sequence):
    """Copies of chr20 and of its genes, several to a sequence."""
    text, stem = chr20_text(bench), bench.work / f"tiled-{copies}-{per_sequence}"
    genome = write_fasta(
        stem.with_suffix(".fa"), ((f"s{i}", text * per_sequence) for i in range(copies // per_sequence))
    )
    if not stem.with_suffix(".gff3").exists():
        rows = [
            line.split("\t") for line in gzip.decompress(bench.gencode.read_bytes()).decode().splitlines()[1:]
        ]
        with stem.with_suffix(".gff3").open("w") as genes:
            for copy in range(copies):
                name, shift = f"s{copy // per_sequence}", copy % per_sequence * len(text)
                lines = (
                    "\t".join([name, *r[1:3], str(int(r[3]) + shift), str(int(r[4]) + shift), *r[5:]])
                    for r in rows
                )
                genes.write(re.sub("(ID|Parent|Name|gene_name)=", rf"\1={copy}.", "\n".join(lines)) + "\n")
    return genome, stem.with_suffix(".gff3")


def report(label, timing, bases=None):
    show(label, timing._asdict() | ({"Mb_per_cpu_second": bases / timing.cpu / 1e6} if bases else {}))


def startup(bench):
    """small jobs, against importing the libraries"""
    genome, genes, augustus = (
        EXAMPLE / name for name in ("genome.fa.gz", "genes.gff3.gz", "augustus.gff.gz")
    )
    out, checked = bench.work / "example", bench.work / "example-checked"
    for label, run in {
        "import numpy": lambda: timed(sys.executable, "-c", "import numpy"),
        "annot --help": lambda: timed(*ANNOT, "--help"),
        "import numba, pysam, sklearn.svm": lambda: timed(
            sys.executable, "-c", "import numba, pysam, sklearn.svm"
        ),
        "scan of the example": lambda: bench.annot("scan", genome, "-a", genes, "-o", out),
        "check of the example": lambda: bench.annot("check", genome, augustus, "-o", checked),
    }.items():
        report(label, best(run, 7))
    model = annot.Model.load(bench.model)
    calls = {
        "scan": api(annot.scan, genome, out, genes=genes, model=model),
        "check": api(annot.check, genome, augustus, checked, model=model),
    }
    show("the same from Python, seconds", calls)


def windows(bench):
    """KPLS window scores, against ZCurvePy and scikit-learn with the same model"""
    sys.path.append(str(EXAMPLE.parent / "tests"))
    import zcurvepy_oracle as oracle

    model = annot.Model.load(bench.model)
    text = "N" * dna.MARGIN + chr20_text(bench)[40_000_000:43_000_000].upper() + "N" * dna.MARGIN
    bases, machine = dna.encode(text), model.windows.machine

    def ours():
        return model.sliding_scorer(bases, *Strand(bases).open_stretches(WINDOW))

    found = ours()
    starts = np.concatenate(
        [np.arange(s, e - WINDOW + 1, 3) for s, e in zip(found.starts[:1000], found.ends, strict=False)]
    )
    columns = [oracle.NAMES.index(NAMES[feature]) for feature in model.fragments.features]

    def theirs():
        rows = np.array([oracle.zcurvepy_features(text[start : start + WINDOW]) for start in starts])
        return (
            rbf_kernel(rows[:, columns] * machine.scales, machine.centres, gamma=1) @ machine.weights
            + machine.intercept
        )

    with threadpool_limits(1):
        rates = {"annot": len(found.scores) / api(ours), "peer": len(starts) / api(theirs)}
        difference = np.abs(theirs() - found.scores[: len(starts)]).max()
    show(
        "stop-free windows per second",
        rates | {"ratio": rates["annot"] / rates["peer"], "largest_difference": difference},
    )


def loops(bench):
    """the inner loops, against what this processor does in BLAS and in a copy within its L2 cache"""
    model = annot.Model.load(bench.model)
    strand = Strand(
        dna.encode("N" * dna.MARGIN + chr20_text(bench)[40_000_000:43_000_000] + "N" * dna.MARGIN)
    )
    square, source, target = (
        np.ones((1500, 1500), np.float32),
        np.ones(200_000, np.uint8),
        np.ones(200_000, np.uint8),
    )
    with threadpool_limits(1):
        limits = {"gflops": 2 * 1500**3 / api(np.matmul, square, square) / 1e9}
    limits["copy_GB"] = (
        1000 * source.nbytes / api(lambda: [np.copyto(target, source) for _ in range(1000)]) / 1e9
    )
    show("limits, per second", limits)
    stretches = strand.open_stretches(WINDOW)
    count, seconds = (
        len(model.sliding_scorer(strand.bases, *stretches).scores),
        api(model.sliding_scorer, strand.bases, *stretches),
    )
    # A window reads three 256-byte rows and a stretch 31 more. It has 4 operations per feature and 23 per centre.
    read, operations = 256 * (3 * count + 31 * len(stretches[0])), count * (96 * 4 + 32 * 23)
    show(
        "sliding",
        {
            "ns_per_window": 1e9 * seconds / count,
            "table_GB": read / seconds / 1e9,
            "gflops": operations / seconds / 1e9,
        },
    )
    rows, centres = np.ones((1000, 93), np.float32), np.ones((93, 128), np.float32)
    show(
        "affine",
        {
            "gflops": 100
            * 2
            * 1000
            * 93
            * 128
            / api(lambda: [affine(rows, centres, centres[0]) for _ in range(100)])
            / 1e9
        },
    )
    site = model.exons.witness.proposer.acceptor
    edges = site.plausible(strand)
    show(
        "site tables",
        {"ns_per_look_up": 1e9 * api(site.scores, strand, edges) / len(edges) / len(site.table)},
    )


def chr20(bench):
    """all of chr20 with its genes, against SNAP on the same sequence"""
    text, out = chr20_text(bench), bench.work / "chr20"
    # In 9-Mb pieces, since SNAP holds a whole sequence's tables in memory.
    pieces = write_fasta(
        bench.work / "pieces.fa",
        ((f"p{start}", text[start : start + 9_003_700]) for start in range(0, len(text), 9_003_700)),
    )
    snap = timed(*SNAP, pieces)
    report("SNAP", snap, len(text))
    scan = ["scan", bench.chr20, "-a", bench.gencode, "-o", out]
    one, two = (best(lambda threads=threads: bench.annot(*scan, "-t", threads)) for threads in (1, 2))
    fresh = timed(
        *ANNOT,
        "scan",
        bench.chr20,
        "-a",
        shutil.copy(bench.gencode, bench.work),
        "-o",
        out,
        "-m",
        bench.model,
    )
    report("scan", one, len(text))
    report("scan, genes not yet cached", fresh, len(text))
    report("scan, two threads", two, len(text))
    show("times SNAP", {"cached": snap.cpu / one.cpu, "not_cached": snap.cpu / fresh.cpu})
    show(
        "from Python, seconds",
        {"scan": api(annot.scan, bench.chr20, out, genes=bench.gencode, model=bench.model)},
    )
    report("check of GENCODE", best(lambda: bench.annot("check", bench.chr20, bench.gencode, "-o", out), 2))
    exons = write_fasta(
        bench.work / "fragments.fa",
        ((f"f{start}", text[start : start + 120]) for start in range(10**6, 61 * 10**6, 120)),
    )
    report("score of 500,000 fragments", best(lambda: bench.annot("score", exons), 2))
    show("from Python, seconds", {"score": api(lambda: list(annot.score(exons, model=bench.model)))})
    (bench.work / "sheet.csv").write_text(
        "sample,genome,genes\n" + "".join(f"s{i},{bench.chr20},{bench.gencode}\n" for i in range(3))
    )
    shutil.rmtree(bench.work / "batch", ignore_errors=True)
    for label in ("batch of three", "batch of three, already done"):
        report(label, bench.annot("batch", bench.work / "sheet.csv", "-o", bench.work / "batch"))


def check(bench):
    """`annot check` on AUGUSTUS's genes, against AUGUSTUS at its defaults on the same 16 Mb"""
    plain = write_fasta(bench.work / "chr20.fa", [("chr20", chr20_text(bench))])
    region = ["--predictionStart=30000001", "--predictionEnd=46000000"]
    augustus = timed("augustus", "--species=human", *region, plain)
    ours = best(lambda: bench.annot("check", bench.chr20, bench.augustus, "-o", bench.work / "check"))
    report("AUGUSTUS", augustus, 16e6)
    report("check", ours)
    show("check against AUGUSTUS", {"percent": 100 * ours.cpu / augustus.cpu})


def shapes(bench):
    """one long chromosome, many small contigs, and low-complexity repeats"""
    text, out = chr20_text(bench), bench.work / "shapes"
    genome, genes = tiled(bench, 10, 10)
    for label in ("first run", "second run"):
        report(
            f"ten times chr20 as one sequence, {label}",
            bench.annot("scan", genome, "-a", genes, "-o", out),
            10 * len(text),
        )
    contigs = write_fasta(
        bench.work / "contigs.fa",
        ((f"c{i}", text[60_000 + 300 * i : 60_300 + 300 * i]) for i in range(200_000)),
    )
    report("200,000 contigs of 300 bases", best(lambda: bench.annot("scan", contigs, "-o", out), 2), 60e6)
    exon = "TTTTTCCTTTCCCTCCAGGAAGAGCTGAAGGAGAAGCAGGTAAGTGGG"
    for name, unit in {
        "(AG)n(GT)n": "AG" * 50 + "GT" * 50,
        "(GAA)n": "GAA",
        "a 21-nt exon with its sites": exon,
    }.items():
        for size in (3_000_000, 12_000_000):
            repeat = write_fasta(
                bench.work / f"repeat-{len(unit)}-{size}.fa", [("r", (unit * (size // len(unit) + 1))[:size])]
            )
            report(f"{name}, {size // 10**6} Mb", bench.annot("scan", repeat, "-o", out), size)


def genome(bench):
    """3 Gb tiled from chr20, with 2.7 million rows of genes"""
    plain, genes = tiled(bench, COPIES, 2)
    packed, out, bases = plain.with_suffix(".fa.gz"), bench.work / "genome", COPIES * 63_025_520
    if not packed.exists():
        timed("bgzip", "-@2", "-l1", "-c", plain, output=packed)
    one = bench.annot("scan", plain, "-a", genes, "-o", out, "-r", "s7:44637547-44645200")
    report("one gene, first run: index and read the genes", one)
    report(
        "one gene, later runs",
        best(lambda: bench.annot("scan", plain, "-a", genes, "-o", out, "-r", "s7:44637547-44645200")),
    )
    one, two = (bench.annot("scan", plain, "-a", genes, "-o", out, "-t", threads) for threads in (1, 2))
    report("plain, one thread", one, bases)
    report("plain, two threads", two, bases)
    show("two threads against one", {"speed_up": one.wall / two.wall})
    report(
        "bgzip, two threads, first run", bench.annot("scan", packed, "-a", genes, "-o", out, "-t", 2), bases
    )


if __name__ == "__main__":
    Bench(__doc__, [startup, windows, loops, chr20, check, shapes, genome]).run()
