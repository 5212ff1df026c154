import json
import pickle
import shutil
import zipfile

import numpy as np
import pytest
from sequences import read_rows, write_rows

import annot
from annot.cli import main
from annot.io.model_folder import ARRAYS, CARD, FORMAT_VERSION, read_model, write_model
from annot.model import ModelParts


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model.folder, tmp_path / "model")


def edit_card(folder, change):
    card = json.loads((folder / CARD).read_text())
    change(card)
    (folder / CARD).write_text(json.dumps(card))


def test_the_shipped_model_is_small_and_describes_itself(model):
    assert sum(path.stat().st_size for path in model.folder.iterdir()) < 10_000_000
    assert model.card["short_exons_per_mb"]["calibrated_for"] == 50
    assert model.card["thresholds"]["exons.threshold"] == model.exons.threshold


def test_a_model_is_saved_whole(model, tmp_path):
    parts, card, checksum = read_model(model.folder, ModelParts)
    write_model(tmp_path, parts, card)
    assert json.loads((tmp_path / CARD).read_text()) == card
    with np.load(tmp_path / ARRAYS) as ours, np.load(model.folder / ARRAYS) as theirs:
        assert set(ours) == set(theirs)
        assert all(np.array_equal(ours[name], theirs[name]) for name in theirs)
    assert pickle.loads(pickle.dumps(model)).checksum == checksum


def test_a_newer_model_asks_for_an_upgrade(copy):
    edit_card(copy, lambda card: card.update(format_version=FORMAT_VERSION + 1))
    with pytest.raises(annot.AnnotError, match="upgrade annot"):
        annot.Model.load(copy)


@pytest.mark.parametrize("name", [CARD, ARRAYS])
@pytest.mark.parametrize(
    "damage",
    [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:999] + bytes(99) + b[1098:], lambda b: b"[]"],
)
def test_a_damaged_file_is_refused(copy, name, damage):
    (copy / name).write_bytes(damage((copy / name).read_bytes()))
    with pytest.raises(annot.AnnotError, match="damaged"):
        annot.Model.load(copy)


@pytest.mark.parametrize("value", ["0.5", None, float("nan"), 7])
def test_a_bad_threshold_is_refused(copy, value):
    edit_card(copy, lambda card: card["thresholds"].update({"exons.threshold": value}))
    with pytest.raises(annot.AnnotError, match="damaged"):
        annot.Model.load(copy)


def test_no_array_can_lose_a_column_or_change_its_type_unnoticed(model):
    """Compiled loops do not check bounds, so the parts must."""
    from annot.io.model_folder import _build

    with np.load(model.folder / ARRAYS) as arrays:
        values = {**model.card["thresholds"], **model.card["settings"], **arrays}
        names = [name for name in arrays if not name.startswith("fragments.machines") or ".0." in name]
    for name in names:
        for damaged in (values[name][..., :-1], values[name].astype(np.complex64)):
            with pytest.raises(ValueError):
                _build(ModelParts, "", values | {name: damaged})
                pytest.fail(f"{name} passed as {damaged.dtype}{damaged.shape}")


def test_loading_runs_no_code(copy, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    np.savez(copy / ARRAYS, trap=np.array([Trap()]))
    with pytest.raises(annot.AnnotError, match="damaged"):
        annot.Model.load(copy)
    assert not (tmp_path / "sprung").exists()


def test_an_oversized_model_is_refused_before_it_is_unpacked(copy):
    with zipfile.ZipFile(copy / ARRAYS, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("huge.npy", bytes(201_000_000))
    with pytest.raises(annot.AnnotError, match="200 MB"):
        annot.Model.load(copy)


def test_a_model_trained_on_the_example_finds_its_exons(example, tmp_path):
    arguments = [
        example[0],
        example[1],
        "-o",
        tmp_path / "model",
        "--species",
        "test",
        "--prevalence",
        150,
        "-t",
        2,
    ]
    assert main(["train", *map(str, arguments)]) == 0
    card = annot.Model.load(tmp_path / "model").card
    assert card["species"] == "test" and card["short_exons_per_mb"]["calibrated_for"] == 150
    assert 0.1 < card["training_data"]["held_out_bases"] / card["training_data"]["bases"] < 0.3
    assert card["held_out"]["exons"]["up_to_192_nt"]["f1"] > 0.5
    counts = annot.scan(example[0], tmp_path / "out", genes=example[1], model=tmp_path / "model").counts
    assert counts["exons_annotated"] > 100 and counts["ese"] > 100 and counts["coding"] > 50


def test_too_few_genes_are_refused(example, tmp_path, refusal):
    genes = write_rows(tmp_path / "few.gff3", read_rows(example[1])[:200])
    assert "give more genes" in refusal("train", example[0], genes, "-o", tmp_path / "model")
    assert not (tmp_path / "model").exists()
