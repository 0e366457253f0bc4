import pandas as pd
import pytest

from examples.qin_2014 import main


@pytest.mark.slow
def test_the_papers_comparison_on_mouse_stem_cells(data_dir, tmp_path):
    mesc, peaks = data_dir / "grn/mesc", data_dir / "grn/peaks_mouse"
    flags = {
        "--regulators": mesc / "regulators.txt",
        "--targets": mesc / "scored_targets.txt",
        "--gold": mesc / "gold.tsv",
        "--prior": mesc / "prior.tsv",
        "--peaks": peaks / "manifest.tsv",
        "--annotation": peaks / "mm9.refseq.tsv.gz",
        "--windows": 200,
        "--sparsities": "3,10,20",
        "-o": tmp_path / "out",
    }
    main([str(mesc / "expression.tsv.gz"), *(str(word) for item in flags.items() for word in item)])
    auroc = pd.read_csv(tmp_path / "out/starts/metrics.tsv", sep="\t", index_col=0)["auroc"]
    assert auroc["L0 from prior"] > auroc["L1 from prior"] > auroc["L1 from zero"]
    assert auroc.filter(regex="zero|least-norm").between(0.47, 0.53).all()
    sweep = pd.read_csv(tmp_path / "out/windows.tsv", sep="\t", index_col=[0, 1])["auroc"]
    assert sweep[200, "prior alone"] < auroc["prior alone"]
    assert sweep[200, "L0 from prior"] < auroc["L0 from prior"]
