"""Accuracy and speed of the enhancer models and of `annot variants`: python benchmarks/enhancers.py --data DIR"""

import csv
import gzip
import sys
import time
from itertools import pairwise

import numpy as np
from harness import Bench, show, timed
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import annot
from annot import dna
from annot.arrays import expand
from annot.io.genes.intervals import merge_keys
from annot.splicing.oligo import gaussians, inverse_norms, lag_sums
from annot.splicing.oligo_svm import OligoSVC
from annot.splicing.windows import windows_at
from annot.training.enhancers_exons import annotated_exons, whole_sequences
from annot.training.enhancers_windows import motif_windows

ASSAYS = ("mfass", "vexseq", "fas_exon6", "wt1_exon5")
COPY_WITH_PYSAM = """
import pysam, sys
with pysam.VariantFile(sys.argv[1]) as source, pysam.VariantFile(sys.argv[2], "w", header=source.header) as copy:
    for record in source:
        copy.write(record)
"""


def chr20(bench):
    genome = annot.Genome(bench.chr20)
    return genome, annot.GeneModels(bench.gencode, genome)


def chr20_windows(bench):
    """The paper's numbers of windows, by its rules. Folding them takes a minute."""
    saved = bench.work / "chr20_windows.npz"
    if not saved.exists():
        data = motif_windows(annotated_exons(*chr20(bench)))
        np.savez(saved, windows=data.windows, labels=data.labels)
    return np.load(saved)["windows"], np.load(saved)["labels"]


def svm(bench):
    """the model's SVM on motif-oriented windows of chr20"""
    windows, labels = chr20_windows(bench)
    is_right = (annot.Model.load(bench.model).enhancers.svm.score(windows) > 0) == labels
    figures = {"positives": labels.sum(), "negatives": (~labels).sum(), "accuracy": 100 * is_right.mean()}
    show(
        "chr20",
        figures
        | {"sensitivity": 100 * is_right[labels].mean(), "specificity": 100 * is_right[~labels].mean()},
    )


def per_second(score, windows):
    score(windows[:2])
    began = time.process_time()
    scores = score(windows)
    return len(windows) / (time.process_time() - began), scores


def hexamers(bench):
    """hexamers per CPU-second from the folded table, and from SVC fed by the compiled kernel, at the paper's size"""
    windows, labels = chr20_windows(bench)
    shipped = annot.Model.load(bench.model).enhancers.svm
    lengths, by_lag = shipped.lengths, gaussians(shipped.sigmas, shipped.width)
    scales = inverse_norms(windows, lengths, by_lag)

    def kernel_rows(queries, columns):
        rows, own = np.zeros((len(queries), len(windows))), inverse_norms(queries, lengths, by_lag)
        for first in range(0, len(queries), 200):
            batch = slice(first, first + 200)
            sums = lag_sums(queries[batch], windows[columns], lengths, by_lag)
            rows[batch, columns] = np.einsum("ijk,ik,jk->ij", sums, own[batch], scales[columns]) / len(
                lengths
            )
        return rows

    peer = SVC(kernel="precomputed").fit(kernel_rows(windows, np.arange(len(windows))), labels)
    ours = OligoSVC(sigmas=shipped.sigmas).fit(windows, labels)
    exons = annotated_exons(*chr20(bench)).exons
    queries = windows_at(exons.bases, expand(exons.starts, exons.ends - 5)[1][::10][:300_000])
    # The peer is spared the kernel against windows that are not support vectors.
    peer_rate, theirs = per_second(
        lambda some: peer.decision_function(kernel_rows(some, peer.support_)), queries[::500].copy()
    )
    rate, scores = per_second(ours.decision_function, queries)
    show("SVC", {"support_vectors": len(peer.support_), "per_second": peer_rate})
    show(
        "folded",
        {
            "per_second": rate,
            "ratio": rate / peer_rate,
            "correlation": np.corrcoef(theirs, scores[::500])[0, 1],
        },
    )


def assay_inputs(bench, name):
    table, folder = bench.data / "assays" / f"{name}.tsv.gz", bench.work / name
    bench.grade("assay-inputs", table, folder)
    return table, folder


def assays(bench):
    """DELTA against four splicing assays"""
    correlations = []
    for name in ASSAYS:
        table, folder = assay_inputs(bench, name)
        inputs = (folder / "genome.fa", folder / "variants.vcf", "-a", folder / "genes.gff3")
        bench.annot("variants", *inputs, "-o", folder / "scored.vcf")
        figures = bench.grade("variants", table, folder / "scored.vcf")
        show(name, figures)
        correlations.append(figures["spearman"])
    show("mean", {"spearman": np.mean(correlations)})


def effect_sizes(bench):
    """the share of MFASS's SNVs that disrupt splicing, by DELTA; run `assays` first"""
    with gzip.open(bench.data / "assays" / "mfass.tsv.gz", "rt") as table:
        is_bad = [
            row["label"] == "1" and float(row["effect"]) < 0 for row in csv.DictReader(table, delimiter="\t")
        ]
    rows = [
        line.split("\t")
        for line in (bench.work / "mfass" / "scored.vcf").read_text().splitlines()
        if line[0] != "#"
    ]
    deltas, bad = np.array([(float(row[7].split("|")[2]), is_bad[int(row[2][1:])]) for row in rows]).T
    bounds = (-1, -0.1, -0.05, -0.02, 0, 1)
    for low, high in pairwise(bounds):
        chosen = (low <= deltas) & (deltas < high)
        show(
            f"{low} to {high}",
            {"percent_of_snvs": 100 * chosen.mean(), "percent_disruptive": 100 * bad[chosen].mean()},
        )


def enrichment(bench):
    """disruptive MFASS SNVs in ese.bed, by rule"""
    table, folder = assay_inputs(bench, "mfass")
    rules = {
        "activity": [],
        "paper": ["--ese-rule", "paper"],
        "RESCUE-ESE": ["--ese-rule", "paper", "--ese-threshold", "0"],
    }
    for name, options in rules.items():
        bench.annot(
            "scan",
            folder / "genome.fa",
            "-a",
            folder / "genes.gff3",
            "--tracks",
            "ese",
            *options,
            "-o",
            folder / "scan",
        )
        show(name, bench.grade("enhancers", table, folder / "scan" / "ese.bed"))


def write_snvs(path, genome, genes, count):
    """So many of all the SNVs in chr20's exons, at random and in order."""
    exons, rng = genes.parts("exon", whole_sequences(genome)), np.random.default_rng(0)
    positions = expand(*merge_keys(exons.starts, exons.ends))[1]
    bases = genome.bases("chr20", 0, genome.lengths["chr20"])
    positions = positions[bases[positions] != dna.UNKNOWN]
    chosen = np.sort(rng.choice(3 * len(positions), count, replace=False))
    positions = positions[chosen // 3]
    refs, alts = (
        dna.decode(bases[positions]),
        dna.decode(bases[positions] ^ (chosen % 3 + 1).astype(np.uint8)),
    )
    with path.open("w") as vcf:
        vcf.write(
            "##fileformat=VCFv4.2\n##contig=<ID=chr20>\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
        )
        vcf.writelines(
            f"chr20\t{p + 1}\t.\t{ref}\t{alt}\t.\t.\t.\n"
            for p, ref, alt in zip(positions.tolist(), refs, alts, strict=True)
        )


def variant_rate(bench):
    """exonic SNVs per CPU-second, start-up included, beside pysam copying the same VCF"""
    vcf, output = bench.work / "snvs.vcf", bench.work / "snvs.out.vcf"
    for count in (1000, 200_000, 1_000_000, 4_000_000):
        write_snvs(vcf, *chr20(bench), count)
        ours = bench.annot("variants", bench.chr20, vcf, "-a", bench.gencode, "-o", output)
        theirs = timed(sys.executable, "-c", COPY_WITH_PYSAM, vcf, output)
        figures = {"annot": count / ours.cpu, "pysam": count / theirs.cpu, "ratio": theirs.cpu / ours.cpu}
        show(f"{count:,} SNVs", figures | {"megabytes": ours.megabytes})


if __name__ == "__main__":
    with threadpool_limits(1):
        Bench(__doc__, [svm, hexamers, assays, effect_sizes, enrichment, variant_rate]).run()
