from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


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
