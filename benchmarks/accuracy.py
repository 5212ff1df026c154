"""Accuracy of `annot score`, `scan`, `check` and `train`, at default settings, on sequence they were not fitted to."""

import gzip
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
from harness import ANNOT, AUGUSTUS_REGION, Bench, show, timed
from markov_baseline import write_markov_track

import annot

F1S = ("f1_le63", "f1_le192", "f1_all")
RATES = ("precision_le63", "recall_le63", "precision_le192", "recall_le192")


def read_rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as lines:
        return [line.rstrip("\n").split("\t") for line in lines if not line.startswith("#")]


def write_rows(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in rows))
    return path


def internal_pieces(transcript):
    return [
        (start, end, "+" if transcript.strand > 0 else "-") for start, end in transcript.cds[1:-1].tolist()
    ]


def fragments(bench):
    """balanced accuracy of `annot score` on chr20"""
    for length in (21, 42, 87, 192):
        bench.grade("fragment-inputs", bench.chr20, bench.gencode, length, bench.work / "fragments.fa")
        bench.annot("score", bench.work / "fragments.fa", output=bench.work / "scores.tsv")
        show(f"{length} nt", bench.grade("fragments", bench.work / "scores.tsv"))


def scan(bench):
    """chr20 without gene models"""
    out = bench.work / "scan"
    bench.annot("scan", bench.chr20, "-o", out, "--tracks", "coding,exons")
    show("exons", bench.grade("exons", bench.gencode, out / "exons.bed"), *F1S[:2], *RATES)
    for name, calls in (("annot", out / "exons.bed"), ("AUGUSTUS", bench.augustus)):
        show(
            f"{name} on {AUGUSTUS_REGION}",
            bench.grade("exons", bench.gencode, calls, "--region", AUGUSTUS_REGION),
            *F1S[:2],
        )
    show("coding", bench.grade("coding", bench.gencode, out / "coding.bed"))


def markov(bench):
    """coding.bed with a 5th-order Markov chain in the place of KPLS"""
    write_markov_track(bench, bench.work / "markov.bed")
    show("coding", bench.grade("coding", bench.gencode, bench.work / "markov.bed"))


def check(bench):
    """AUGUSTUS's genes, with its scores blanked, and GENCODE's own"""
    blind = write_rows(
        bench.work / "blind.gff", [[*row[:5], ".", *row[6:]] for row in read_rows(bench.augustus)]
    )
    out, region = bench.work / "check", ("--region", AUGUSTUS_REGION)
    bench.annot("check", bench.chr20, blind, "-o", out, *region)
    show("audit", bench.grade("audit", bench.gencode, bench.augustus, out / "checked.gff3", *region))
    for name, genes in (("AUGUSTUS", bench.augustus), ("repaired", out / "repaired.gff3")):
        show(name, bench.grade("exons", bench.gencode, genes, *region), *F1S)
    counts = annot.check(bench.chr20, bench.gencode, out, model=bench.model).counts
    genome = annot.Genome(bench.chr20)
    before, after = (
        {t.id: set(internal_pieces(t)) for t in annot.GeneModels(path, genome).transcripts()}
        for path in (bench.gencode, out / "repaired.gff3")
    )
    lost, gained = (
        set().union(*(a[name] - b[name] for name in before)) for a, b in ((before, after), (after, before))
    )
    internal = len(set().union(*before.values()))
    show(
        "GENCODE",
        {
            "internal": internal,
            "lost": len(lost),
            "gained": len(gained),
            "percent": 100 * (len(lost) + len(gained)) / internal,
        },
    )
    show("GENCODE", counts)


def missed(bench):
    """how often a frame-preserving exon removed from GENCODE is the best candidate in its intron"""
    genes = annot.GeneModels(bench.gencode, annot.Genome(bench.chr20))
    transcripts = [transcript for transcript in genes.transcripts() if len(transcript.cds)]
    chosen = {}  # for each exon, the transcript with the longest CDS
    for transcript in sorted(transcripts, key=lambda t: np.diff(t.cds).sum()):
        for rank, (start, end, strand) in enumerate(internal_pieces(transcript), 1):
            if (end - start) % 3 == 0 and end - start <= 63 and not transcript.oddity:
                chosen[start, end, strand] = transcript, rank
    # Each run removes one exon per gene, from every isoform.
    rounds, turns = defaultdict(list), defaultdict(int)
    for exon, (transcript, rank) in sorted(chosen.items()):
        rounds[turns[transcript.gene]].append((exon, transcript, rank))
        turns[transcript.gene] += 1
    outcomes = []
    for cases in rounds.values():
        removed = {transcript.gene: exon[:2] for exon, transcript, _ in cases}
        rows = [
            [
                t.sequence,
                "x",
                "CDS",
                str(start + 1),
                str(end),
                ".",
                "+" if t.strand > 0 else "-",
                str(phase),
                t.id,
            ]
            for t in transcripts
            if t.gene in removed
            for (start, end), phase in zip(t.cds.tolist(), t.phases, strict=True)
            if (start, end) != removed[t.gene]
        ]
        introns = [(t.sequence, t.cds[rank - 1, 1], t.cds[rank + 1, 0]) for _, t, rank in cases]
        result = annot.check(
            genes.genome, write_rows(bench.work / "holed.gff3", rows), bench.work / "missed", model=bench.model,
            regions=[f"{name}:{start + 1}-{end}" for name, start, end in introns], missed_threshold=0,
        )  # fmt: skip
        calls = [
            (int(r[4]), int(r[1]), int(r[2]), r[5], r[0]) for r in read_rows(result.folder / "missed.bed")
        ]
        for (exon, *_), (name, first, last) in zip(cases, introns, strict=True):
            inside = sorted(
                call for call in calls if first <= call[1] and call[2] <= last and call[3:] == (exon[2], name)
            )
            is_best = (
                bool(inside)
                and inside[-1][1:4] == exon
                and (len(inside) == 1 or inside[-2][0] < inside[-1][0])
            )
            outcomes.append((exon[1] - exon[0], is_best))
    for limit in (63, 27):
        hits = [is_best for length, is_best in outcomes if length <= limit]
        show(f"up to {limit} nt", {"exons": len(hits), "best": np.mean(hits)})


def reliability(bench):
    """stated against observed probability of chr20's exon calls; draws docs/reliability.png"""
    from matplotlib.figure import Figure

    out = bench.work / "reliability"
    bench.annot("scan", bench.chr20, "-o", out, "--tracks", "exons", "--exon-threshold", "0.05")
    transcripts = annot.GeneModels(bench.gencode, annot.Genome(bench.chr20)).transcripts()
    internal = {piece for transcript in transcripts for piece in internal_pieces(transcript)}
    outer = {
        (*piece, "+" if t.strand > 0 else "-") for t in transcripts for piece in t.cds.tolist()
    } - internal
    calls = {(int(r[1]), int(r[2]), r[5]): int(r[4]) / 1000 for r in read_rows(out / "exons.bed")}
    starts, stated, right = np.array(
        [(call[0], p, call in internal) for call, p in calls.items() if call not in outer]
    ).T
    density = np.bincount([start // 10**6 for start, _, _ in internal], minlength=64)
    is_rich = density[starts.astype(int) // 10**6] > np.median(density)
    figure = Figure(figsize=(5, 4.6), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    bins = np.digitize(stated, [0.15, 0.3, 0.5, 0.7, 0.85, 0.95])
    for label, here, colour in (("gene-rich", is_rich, "#0072B2"), ("gene-poor", ~is_rich, "#D55E00")):
        sizes, x, y = np.array(
            [(m.sum(), stated[m].mean(), right[m].mean()) for m in (here & (bins == b) for b in range(7))]
        ).T
        axes.errorbar(
            x,
            y,
            np.sqrt(y * (1 - y) / sizes),
            marker="o",
            capsize=2,
            color=colour,
            label=f"{label} half ({here.sum():,} calls)",
        )
        show(f"{label}, 0.85 to 0.95", {"calls": sizes[5], "stated": x[5], "right": y[5]})
    axes.set(
        xlabel="Stated probability",
        ylabel="Share in GENCODE (± standard error)",
        title="Short exon calls on chr20",
    )
    axes.legend(frameon=False)
    figure.savefig(Path(__file__).parent.parent / "docs" / "reliability.png", dpi=110)


def hints(bench):
    """AUGUSTUS on 6 Mb of chr20, without and with annot's hints"""
    first, last, out = 31_000_001, 37_000_000, bench.work / "hints"
    region = ("--region", f"chr20:{first}-{last}")
    with gzip.open(bench.chr20) as packed, (bench.work / "chr20.fa").open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    augustus = [
        "augustus",
        "--species=human",
        "--softmasking=1",
        f"--predictionStart={first}",
        f"--predictionEnd={last}",
        plain.name,
    ]
    timed(*augustus, output=bench.work / "plain.gff")
    bench.annot("check", bench.chr20, bench.work / "plain.gff", "-o", out, *region)
    timed(
        *augustus,
        f"--hintsfile={out}/hints.gff",
        f"--extrinsicCfgFile={out}/extrinsic.cfg",
        output=bench.work / "hinted.gff",
    )
    for name in ("plain", "hinted"):
        show(name, bench.grade("exons", bench.gencode, bench.work / f"{name}.gff", *region), *F1S)


def fly(bench):
    """train on the first 12 Mb of fly chr2R, from FlyBase or from AUGUSTUS, and test on the other 6"""
    arm, flybase, cut = bench.data / "fly" / "chr2R.fa.gz", bench.data / "fly" / "chr2R.gff3.gz", 12_000_000
    genome, curated, predicted = (
        bench.work / "fly.fa",
        bench.work / "fly.gff3",
        bench.work / "fly.augustus.gff",
    )
    genome.write_text(f">chr2R\n{annot.Genome(arm).text('chr2R', 0, cut)}\n")
    rows = read_rows(flybase)
    past = {
        row[8].split(";")[0].removeprefix("ID=") for row in rows if row[2] == "mRNA" and int(row[4]) > cut
    }
    write_rows(
        curated, [row for row in rows if int(row[4]) <= cut and row[8].rpartition("Parent=")[2] not in past]
    )
    if not predicted.exists():
        timed(
            "augustus",
            "--species=fly",
            "--softmasking=0",
            "--sample=0",
            "--UTR=off",
            genome,
            output=predicted,
        )
    models = {"human": bench.model}
    for name, genes in (("FlyBase", curated), ("AUGUSTUS", predicted)):
        models[name] = bench.work / f"model-{name}"
        show(
            f"training on {name}",
            timed(*ANNOT, "train", genome, genes, "-o", models[name], "-t", 2)._asdict(),
        )
    region = ("--region", f"chr2R:{cut + 1}-18000000")
    for name, model in models.items():
        result = annot.scan(
            arm, bench.work / "fly", genes=flybase, model=model, regions=region[1], tracks="coding,exons"
        )
        figures = bench.grade("exons", flybase, result.folder / "exons.bed", *region)
        figures["coding_f1"] = bench.grade("coding", flybase, result.folder / "coding.bed", *region)["f1"]
        show(
            f"{name} model",
            figures | {"warnings": len(result.summary["warnings"])},
            *F1S[:2],
            "coding_f1",
            "warnings",
        )


if __name__ == "__main__":
    Bench(__doc__, [fragments, scan, markov, check, missed, reliability, hints, fly]).run()
