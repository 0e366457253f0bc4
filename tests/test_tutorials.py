"""The tutorials' commands run on the real data, and find what the tutorials say."""

import gzip
import lzma
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from distnet.cli.app import app
from distnet.formats.references import catalogue

ROOT = Path(__file__).parents[1]
COPIES = {
    "cancer-subnetwork": "stratify/CancerSubnetwork.txt.gz",
    "humannet": "stratify/HumanNet90_Symbol.txt.gz",
    "oncogenic-pathways": "references/oncogenic_pathways.tsv",
    "tcga-laml": "files/mutations/tcga_laml.maf.gz",
    "tcga-laml-clinical": "files/clinical/tcga_laml_annot.tsv",
}
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def folder_with_references(data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DISTNET_REFERENCES", str(tmp_path))
    monkeypatch.setattr("distnet.formats.references.download", lambda url, _: pytest.fail(url))
    for name, copy in COPIES.items():
        path, content = catalogue()[name].path, (data_dir / copy).read_bytes()
        path.write_bytes(content if copy.endswith(path.suffix) else gzip.decompress(content))


@pytest.fixture
def gliomas(data_dir):
    maf = (data_dir / "known_subtypes/LGG.maf.xz").read_bytes()
    Path("lgg.maf").write_bytes(lzma.decompress(maf))
    # The workbook's first sheet, as text. Readers go by a file's content.
    shutil.copy(data_dir / "files/clinical/TCGA-CDR.tsv.gz", "TCGA-CDR.xlsx")


def follow(page):
    """Run a page's commands and Python in order, and return the Python's variables."""
    variables = {}
    blocks = re.findall(r"^```(console|py)\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)
    for language, block in blocks:
        if language == "py":
            exec(block, variables)
        for command in re.findall(r"^\$ distnet (.*)", block.replace("\\\n", " "), re.M):
            done = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
            assert done.exit_code == 0, done.output
    return variables


def table(path):
    return pd.read_csv(path, sep="\t")


def test_from_a_maf_to_subtypes_survival_and_pathways(gliomas):
    follow("docs/tutorial-subtypes.md")
    subtypes, drivers = table("glioma/subtype_summary.tsv"), table("glioma/drivers.tsv")
    assert [name.split()[0] for name in subtypes["name"]] == ["TP53", "CIC", "IDH1", "IDH2"]
    assert list(subtypes["median_survival"][:3] / 365.25) == pytest.approx(
        [7.3, 12.2, 1.8], abs=0.05
    )
    assert set(drivers["gene"][:5]) == {"IDH1", "ATRX", "FUBP1", "CIC", "TP53"}
    *_, adjusted, _, interaction = table("glioma-adjusted/survival_tests.tsv").itertuples()
    assert adjusted.concordance_without == pytest.approx(0.785, abs=5e-4)
    assert adjusted.gain == pytest.approx(0.040, abs=0.005)
    assert adjusted.p < 1e-6 < 0.05 < interaction.p
    genes = table("glioma-adjusted/driver_hazards.tsv").query("model != 'gene' and q < 0.05")
    assert {"IDH1", "CIC", "EGFR"} <= set(genes["gene"])
    gene = table("grades/gene_comparison.tsv").iloc[0]
    assert (gene["gene"], round(gene["odds_ratio"], 1)) == ("IDH1", 2.9)
    assert gene["q_among_drivers"] < 0.05 < gene["q"]
    first = table("glioma-pathways/pathways.tsv").query("rank == 1").sort_values("group")
    assert list(first["pathway"][:3]) == ["TP53", "PI3K", "RTK-RAS"]
    assert list(first["holds_without_leading_gene"]) == [False, False, True, False]
    assert Path("survival.pdf").stat().st_size


def test_the_readme_finds_kinds_of_glioma_that_differ_in_survival(gliomas):
    follow("README.md")
    assert len(table("glioma/subtype_summary.tsv")) == 4
    assert table("glioma/survival_tests.tsv")["p"].max() < 1e-9
    assert Path("leukaemia/report.html").exists()
