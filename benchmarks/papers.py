"""The two papers' tables on the human training set: python benchmarks/papers.py --data DIR"""

import csv

from harness import ANNOT, Bench, timed

LINEAR = "--methods fda,ls,ridge,pls --features 69,93p,189,252 --lengths 21,30,42,192 --data exons"
KERNELS = "--features 93p --lengths 30,42,192"
SHOWN = (
    *("data", "length", "features", "method", "accuracy", "accuracy_sd", "sensitivity", "specificity"),
    *("mcc", "auc", "wilcoxon_p", "positives", "negatives", "seconds", "settings"),
)


def compare(bench, name, study, options):
    inputs, folder = (bench.human / "train.fa.gz", bench.human / "train.gff3.gz"), bench.work / name
    timing = timed(*ANNOT, "compare", study, *inputs, "-o", folder, *options.split())
    for row in csv.DictReader((folder / "results.tsv").read_text().splitlines(), delimiter="\t"):
        print(*(row[column] for column in SHOWN if column in row), sep="\t")
    print(f"{timing.cpu:.0f} CPU s, {timing.megabytes:.0f} MB", flush=True)


def linear(bench):
    """Song et al.'s Tables 1 and 3"""
    compare(bench, "linear", "coding", f"--full --split random {LINEAR}")


def table_4(bench, data):
    compare(bench, data, "coding", f"--full --split random --data {data} {KERNELS}")
    compare(bench, f"{data}-by-gene", "coding", f"--full --methods kpls --data {data} {KERNELS}")


def starts(bench):
    """Song et al.'s Table 4 for data set 1, then its KPLS with genes kept apart"""
    table_4(bench, "starts")


def exons(bench):
    """The same for data set 2"""
    table_4(bench, "exons")


def ese(bench):
    """Mersch et al.'s comparison and controls, with genes kept apart"""
    compare(bench, "ese", "ese", "")


if __name__ == "__main__":
    Bench(__doc__, [linear, starts, exons, ese]).run()
