import re
from pathlib import Path

import annot

ROOT = Path(__file__).parent.parent


def test_every_public_name_loads():
    assert all(callable(getattr(annot, name)) for name in annot.__all__)


def test_the_documented_example_runs(tmp_path, monkeypatch, capsys):
    (tmp_path / "example_data").symlink_to(ROOT / "example_data")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)[1], names)
    assert 0 < len(names["confident"]) < names["result"].counts["exons"]
    assert "doubtful pieces" in capsys.readouterr().out
