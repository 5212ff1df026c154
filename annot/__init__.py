"""A fast, calibrated second opinion on short exons and splicing enhancers.

Names are imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from annot.errors import AnnotError as AnnotError
from annot.version import __version__ as __version__

if TYPE_CHECKING:
    from annot.browser.viewer import view as view
    from annot.io.genes import GeneModels as GeneModels
    from annot.io.genome import Genome as Genome
    from annot.jobs.batch import batch as batch
    from annot.jobs.check import check as check
    from annot.jobs.results import Result as Result
    from annot.jobs.scan import scan as scan
    from annot.jobs.score import score as score
    from annot.jobs.score import score_enhancers as score_enhancers
    from annot.jobs.variants import variants as variants
    from annot.model import Model as Model
    from annot.studies.compare import compare as compare
    from annot.studies.explain import explain as explain
    from annot.training.train import train as train
else:
    _HOMES = {
        "GeneModels": "io.genes",
        "Genome": "io.genome",
        "Model": "model",
        "Result": "jobs.results",
        "batch": "jobs.batch",
        "check": "jobs.check",
        "compare": "studies.compare",
        "explain": "studies.explain",
        "scan": "jobs.scan",
        "score": "jobs.score",
        "score_enhancers": "jobs.score",
        "train": "training.train",
        "variants": "jobs.variants",
        "view": "browser.viewer",
    }
    __all__ = ["AnnotError", *_HOMES]

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'annot' has no attribute {name!r}")
        return getattr(import_module(f"annot.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
