"""The tutorial on regulators runs on the real data, and finds what it says."""

import gzip
import shutil
from pathlib import Path

import pandas as pd
import pytest

import distnet
from distnet.formats.references import catalogue
from tests.test_tutorials import follow


@pytest.mark.slow
def test_from_raw_counts_to_regulators(data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DISTNET_REFERENCES", str(tmp_path))
    monkeypatch.setattr("distnet.formats.references.download", lambda url, _: pytest.fail(url))
    shutil.copy(data_dir / "references/lambert2018.txt", catalogue()["lambert-tfs"].path)
    shutil.copy(data_dir / "experiments/airway/samples.csv", tmp_path)
    copies = {"airway": "experiments/airway/counts", "collectri": "single_cell/collectri"}
    for name, copy in copies.items():
        Path(f"{name}.csv").write_bytes(gzip.decompress((data_dir / f"{copy}.csv.gz").read_bytes()))
    cells = distnet.read_expression(data_dir / "single_cell/pbmc_interferon.h5ad")
    counts = cells["expression"].transpose("gene", "sample").to_pandas().astype(int)
    counts.rename_axis(index=None, columns=None).to_csv("counts.csv")
    cells["stim"].to_series().rename("condition").rename_axis("cell").to_csv("cells.csv")

    variables = follow("docs/tutorial-regulators.md")
    airway, blood = (
        pd.read_csv(f"{name}/activity_by_group.tsv", sep="\t", index_col=0)["regulator"]
        for name in ("airway", "blood")
    )
    assert list(airway["treated"][:2]) == ["NR3C1", "PGR"]
    assert list(blood["stim"][:3]) == ["STAT1", "IRF9", "STAT2"]
    assert {"ISG15", "IFI6", "IFIT3"} <= set(variables["targets"].index)
