"""CPU time and peak memory of reading inputs of growing size: python benchmarks/readers.py --data DIR

Each step runs in a process of its own. Imports are not timed, but count towards memory.
The inputs and their cache take up to 8 GB of TMPDIR.
"""

import argparse
import gzip
import os
import random
import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from annot.io.genes import GeneModels
from annot.io.genes.rewrite import write_checked
from annot.io.genome import Genome
from annot.io.records import Span

# Brings a row to the length and number of attributes of one in GENCODE's GTF.
PADDING = (
    'gene_type "protein_coding"; transcript_type "protein_coding"; transcript_name "GENE-201"; '
    'exon_number 1; exon_id "ENSE00001234567.1"; level 2; protein_id "ENSP00000123456.1"; '
    'transcript_support_level "1"; hgnc_id "HGNC:12345"; tag "basic"; tag "CCDS"; '
    'havana_gene "OTTHUMG00000012345.1"; havana_transcript "OTTHUMT00000012345.1";'
)


def read_text(path):
    return gzip.decompress(path.read_bytes()).decode()


def tiled(human, folder, gene_copies):
    """Ten copies of chr20, with the copies of its genes dealt out among them."""
    bases = read_text(human / "chr20.fa.gz").partition("\n")[2]
    with (folder / "genome.fa").open("w") as fasta:
        fasta.writelines(f">s{copy}\n{bases}" for copy in range(10))
    rows = []
    for line in read_text(human / "chr20.gff3.gz").splitlines()[1:]:
        columns, text = line.partition("\t")[2].rsplit("\t", 1)
        if "\tgene\t" in columns:
            gene = transcript = re.match("ID=([^;]*)", text)[1]
        elif "\texon\t" not in columns and "\tCDS\t" not in columns:
            transcript = re.match("ID=([^;]*)", text)[1]
        names = f'gene_id "{gene}.@"; transcript_id "{transcript}.@"; gene_name "{gene}.@";'
        rows.append(f"s#\t{columns}\t{names} {PADDING}\n")
    text = "".join(rows)
    with (folder / "genes.gtf").open("w") as genes:
        genes.writelines(
            text.replace("#", str(copy % 10)).replace("@", str(copy)) for copy in range(gene_copies)
        )
    return folder / "genome.fa", folder / "genes.gtf"


def fragmented(folder, count):
    """Contigs of 300 bases, with a gene on one in ten."""
    bases = "".join(random.Random(0).choices("ACGT", k=300))
    with (folder / "genome.fa").open("w") as fasta, (folder / "genes.gff3").open("w") as genes:
        fasta.writelines(f">c{i}\n{bases}\n" for i in range(count))
        genes.writelines(f"c{i}\tx\tCDS\t1\t300\t.\t+\t0\tParent=t{i}\n" for i in range(0, count, 10))
    return folder / "genome.fa", folder / "genes.gff3"


def long_chromosome(folder):
    """One sequence of 2.4 Gb, with a gene that spans a 2 Mb intron at its far end."""
    with (folder / "genome.fa").open("w") as fasta:
        fasta.write(">long\n")
        fasta.writelines(["ATGCCCGTAGCCCTAACCCC" * 3 + "\n"] * 40_000_000)
    pieces = [(2_397_000_001, 2_397_000_006), (2_399_000_011, 2_399_000_016)]
    (folder / "genes.gff3").write_text(
        "".join(f"long\tx\tCDS\t{a}\t{b}\t.\t+\t0\tParent=t\n" for a, b in pieces)
    )
    return folder / "genome.fa", folder / "genes.gff3"


def measure(step, fasta, gff, folder):
    started = time.process_time()
    genome = Genome(fasta)
    if step in ("genes", "rewrite"):
        started = time.process_time()
    if step != "genome":
        genes = GeneModels(gff, genome)
    if step == "query":
        region = [Span(next(iter(genome.lengths)), 0, 1_000_000)]
        assert len(genes) and len(genes.parts("exon", region).starts) >= len(genes.transcripts(region))
    if step == "rewrite":
        write_checked(genes, folder / "checked.gff3", {})
    # Unlike getrusage, this peak does not start from the parent's.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return f"{time.process_time() - started:.2f} s, {peak / 1024:.0f} MB"


def main():
    cases = {
        "chr20": lambda _: (human / "chr20.fa.gz", human / "chr20.gff3.gz"),
        "chr20x10": lambda folder: tiled(human, folder, 10),
        "gencode-size": lambda folder: tiled(human, folder, 62),
        "200k-contigs": lambda folder: fragmented(folder, 200_000),
        "1m-contigs": lambda folder: fragmented(folder, 1_000_000),
        "2.4gb": long_chromosome,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    options = parser.parse_args()
    human = options.data / "human"
    print("| Input | Genome, first open | Genes, first open | Both again, and a query | `checked.gff3` |")
    for name in options.cases:
        with (
            TemporaryDirectory() as scratch,
            ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
        ):
            folder = Path(scratch)
            os.environ["ANNOT_CACHE"] = str(folder / "cache")
            inputs = cases[name](folder)
            steps = ("genome", "genes", "query", "rewrite")
            cells = [pool.submit(measure, step, *inputs, folder).result() for step in steps]
            size = sum(path.stat().st_size for path in (folder / "cache").glob("gen*/*/*"))
            print(f"| {name} | {' | '.join(cells)} | cache {size / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
