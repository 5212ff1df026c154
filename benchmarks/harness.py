"""What the benchmarks share: their options, timed commands and the grader."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ANNOT = [sys.executable, "-m", "annot"]
EXAMPLE = Path(__file__).parent.parent / "example_data"
AUGUSTUS_REGION = "chr20:30000001-46000000"


class Timing(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # peak resident memory


class Bench:
    """Parses the command line, and runs the parts that it names."""

    def __init__(self, description, parts):
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("parts", nargs="*", help=f"some of: {' '.join(part.__name__ for part in parts)}")
        parser.add_argument(
            "--data", type=Path, required=True, help="the development data; see docs/development.md"
        )
        parser.add_argument("--work", type=Path, help="keep inputs and results here, to reuse them")
        parser.add_argument("--model", default="human")
        arguments = parser.parse_args()
        self.data, self.model = arguments.data.absolute(), arguments.model
        self.human = self.data / "human"
        self.chr20, self.gencode = self.human / "chr20.fa.gz", self.human / "chr20.gff3.gz"
        self.augustus = self.human / "chr20.augustus.gff.gz"
        self._parts = [{part.__name__: part for part in parts}[name] for name in arguments.parts] or parts
        self.work = arguments.work

    def run(self):
        with tempfile.TemporaryDirectory() as scratch:
            self.work = (self.work or Path(scratch)).absolute()
            self.work.mkdir(parents=True, exist_ok=True)
            for part in self._parts:
                print(f"\n## {part.__name__}: {part.__doc__}", flush=True)
                part(self)

    def annot(self, *arguments, model=None, output=None):
        return timed(*ANNOT, *arguments, "-m", model or self.model, output=output)

    def grade(self, *arguments):
        command = [sys.executable, self.data.parent / "tools" / "grade.py", *arguments]
        return json.loads(subprocess.check_output(list(map(str, command))))


def timed(*command, output=None):
    """Run a command to its end, with its standard output going to the file `output`."""
    # A child's peak memory starts at its parent's, so a small Python stands in between.
    meter = (
        "import os, resource, subprocess, sys; status = subprocess.call(sys.argv[2:]); "
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
        "open(sys.argv[1], 'w').write(f'{used.ru_utime + used.ru_stime} {used.ru_maxrss / 1024}'); sys.exit(status)"
    )
    command = list(map(str, command))
    with tempfile.NamedTemporaryFile("r") as report, Path(output or os.devnull).open("wb") as sink:
        began = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-SIc", meter, report.name, *command],
            stdout=sink,
            stderr=subprocess.PIPE,
            text=True,
        )
        wall = time.perf_counter() - began
        if done.returncode:
            sys.exit(f"{shlex.join(command)} failed:\n{done.stderr}")
        return Timing(wall, *map(float, report.read().split()))


def show(label, figures, *names):
    values = (f"{name}={value:.4g}" for name, value in figures.items() if not names or name in names)
    print(f"{label}: {' '.join(values)}", flush=True)
