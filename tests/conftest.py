import signal
from pathlib import Path

import pytest

import annot
from annot.cli import main

ROOT = Path(__file__).parent.parent

# A shell's background jobs start with Ctrl-C ignored, and several tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data():
    """The real genomes and assays that developers keep beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the development data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def example():
    """Paths of the example's genome, reference genes and AUGUSTUS genes."""
    folder = ROOT / "example_data"
    return folder / "genome.fa.gz", folder / "genes.gff3.gz", folder / "augustus.gff.gz"


@pytest.fixture(scope="session")
def model():
    return annot.Model.load("human")


@pytest.fixture
def refusal(capsys):
    """Run a command line that must fail, and return its one line of explanation."""

    def run(*arguments):
        assert main(list(map(str, arguments))) in (1, 2)
        captured = capsys.readouterr()
        lines = [line for line in captured.err.splitlines() if not line.startswith("Compiling")]
        assert captured.out == ""
        assert len(lines) == 1, lines
        return lines[0]

    return run
