"""What each output format costs, and whether another reader gets the same records from it."""

import gzip
import time

import numpy as np
import pyBigWig
from harness import Bench, show

import annot
from annot.io.records import Signal
from annot.io.tracks import SignalWriter

EVERYTHING = ("--format", "bed,gff3,bigbed,bigwig", "--bgzip", "--hub")
CHOICES = {
    "bed": ("--format", "bed"),
    "default": (),
    "bgzip": ("--bgzip",),
    "bigbed": ("--format", "bigbed"),
    "bigwig": ("--format", "bed,bigwig"),
    "hub": ("--format", "bigbed", "--hub"),
    "everything": EVERYTHING,
}


def scan(bench, name, *options):
    return bench.annot("scan", bench.chr20, "-a", bench.gencode, "-o", bench.work / name, *options)


def cost(bench):
    """a scan of chr20 with its genes, by output format"""
    scan(bench, "warm", "-r", "chr20:1-1000000", *EVERYTHING)
    for name, options in CHOICES.items():
        timing = scan(bench, name, *options)
        written = sum(path.stat().st_size for path in (bench.work / name).iterdir())
        show(name, {**timing._asdict(), "megabytes_written": written / 1e6})


def reading(bench):
    """pyBigWig's records against the BED files, and the viewer's start"""
    folder = bench.work / "everything"
    scan(bench, folder.name, *EVERYTHING, "--resume")
    for path in sorted(folder.glob("*.bb")):
        with pyBigWig.open(str(path)) as file, gzip.open(path.with_suffix(".bed.gz"), "rt") as bed:
            entries = file.entries("chr20", 0, file.chroms("chr20"))
            rows = [["chr20", str(start), str(end), *rest.split("\t")[:6]] for start, end, rest in entries]
            print(
                f"{path.name}: {len(rows):,} records, same as BED: {rows == [line.split() for line in bed]}"
            )
    for path in sorted(folder.glob("*.bw")):
        with pyBigWig.open(str(path)) as file:
            print(f"{path.name}: {len(file.intervals('chr20')):,} intervals")
    scan(bench, "default", "--resume")
    view = annot.view  # Imports are not timed.
    for name in ("everything", "default"):
        began = time.process_time()
        with view(bench.work / name):
            show(f"annot.view of {name}", {"cpu": time.process_time() - began})


def contigs(bench):
    """one bigWig with a value on each of 100,000 contigs"""
    lengths = {f"contig{number}": 1000 for number in range(100_000)}
    began = time.process_time()
    with SignalWriter(bench.work, "contigs", lengths) as writer:
        for number, name in enumerate(lengths):
            writer.write(Signal(name, np.array([10]), np.array([13]), np.array([number])))
    cpu = time.process_time() - began
    with pyBigWig.open(str(bench.work / "contigs.bw")) as file:
        # pyBigWig finds a name by linear search, so read a sample.
        sample = range(0, len(lengths), 99)
        right = all(file.intervals(f"contig{number}") == ((10, 13, number),) for number in sample)
        print(f"cpu={cpu:.3g} names right: {file.chroms() == lengths}, {len(sample):,} values right: {right}")


if __name__ == "__main__":
    Bench(__doc__, [cost, reading, contigs]).run()
