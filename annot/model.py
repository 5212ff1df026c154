"""What a model holds."""

import os
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from annot.coding.fragments import FragmentModel
from annot.coding.regions import WindowModel
from annot.coding.sliding import SlidingScorer
from annot.composition import Repeats
from annot.errors import AnnotError
from annot.exons.judge import Judge
from annot.exons.model import ExonModel
from annot.io.model_folder import CARD, read_model
from annot.splicing.enhancers import EnhancerModel

# A wheel has the shipped models inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent
SHIPPED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"


@dataclass(frozen=True)
class ModelParts:
    fragments: FragmentModel
    repeats: Repeats
    windows: WindowModel
    exons: ExonModel
    judge: Judge
    enhancers: EnhancerModel


class Model:
    """A trained model, read from its folder. It never changes, so threads can share it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        parts, self.card, self.checksum = read_model(folder, ModelParts)
        self.fragments, self.repeats, self.windows = parts.fragments, parts.repeats, parts.windows
        self.exons, self.judge, self.enhancers = parts.exons, parts.judge, parts.enhancers

    @classmethod
    def load(cls, model: "ModelLike" = "human") -> "Model":
        """A shipped model by name, or a folder. Write ./human for a folder of that name."""
        if isinstance(model, Model):
            return model
        shipped = shipped_models()
        if model in shipped:
            return cls(SHIPPED / model)
        if not (Path(model) / CARD).is_file():
            raise AnnotError(
                f"{model} is no model: give {' or '.join(shipped)}, or a folder that `annot train` wrote."
            )
        return cls(Path(model))

    @property
    def species(self) -> str:
        return str(self.card.get("species", "unknown"))

    @cached_property
    def sliding_scorer(self) -> SlidingScorer:
        return SlidingScorer(self.windows.machine, self.fragments.zcurve)

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's workers read the folder once, rather than being sent its arrays with each task."""
        return _reopen, (self.folder, self.checksum)

    def __repr__(self) -> str:
        return f"<Model of {self.species} from {self.folder}>"


ModelLike = Model | str | os.PathLike[str]


def shipped_models() -> list[str]:
    return sorted(card.parent.name for card in SHIPPED.glob(f"*/{CARD}"))


@lru_cache(maxsize=2)
def _reopen(folder: Path, checksum: str) -> Model:
    model = Model(folder)
    if model.checksum != checksum:
        raise AnnotError(
            f"The model {folder} changed during the run, or differs between machines: run again."
        )
    return model
