import subprocess
import sys

import pytest
from typer.testing import CliRunner

import distnet
from distnet.cli.app import app
from distnet.errors import InputError

FILES = {
    "mutations": "P1\tTP53\nP2\tKRAS\n=P3\tTP53\n",
    "expression": "gene,a,b\nSox2,1.5,2\nKlf4,3,4\n",
    "network": "TP53\tKRAS\n",
    "gene_sets": "set,gene\na,TP53\n",
    "clinical": "patient,time,event\nP1,5,1\n",
    "groups": "patient,type\nP1,a\n",
    "names": "Sox2\nKlf4\n",
    "edges": "TF,target\nSox2,Klf4\n",
    "manifest": "regulator\tpath\nSox2\tpeaks.bed\n",
    "gene_table": "hgnc_id,symbol\nHGNC:1,TP53\n",
}


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def folder(tmp_path):
    for kind, text in FILES.items():
        (tmp_path / kind).write_text(text)
    (tmp_path / "peaks.bed").write_text("chr1\t10\t30\n")
    return tmp_path


@pytest.mark.parametrize("kind", ["mutations", "expression", "network"])
def test_a_store_holds_what_its_file_does(folder, kind):
    store, read = folder / "store.zarr", getattr(distnet, f"read_{kind}")
    assert "2 genes" in run("import", kind, folder / kind, "-o", store).stderr
    assert read(store).equals(read(folder / kind))
    shown = run("info", store).stdout
    assert f"a distnet store of {kind}" in shown
    assert str(folder / kind) in shown


def test_import_unites_files_and_replaces_a_store_only_if_asked(folder):
    store, more = folder / "store.zarr", folder / "more"
    more.write_text("P4\tALK\n")
    run("import", "mutations", folder / "mutations", "-o", store)
    with pytest.raises(InputError, match="--overwrite"):
        run("import", "mutations", more, "-o", store)
    run("import", "mutations", folder / "mutations", more, "-o", store, "--overwrite")
    assert list(distnet.open(store)["patient"].values) == ["=P3", "P1", "P2", "P4"]
    with pytest.raises(InputError, match="holds mutations, where network should be"):
        distnet.read_network(store)


def test_import_keeps_what_is_not_its_own(folder):
    store = folder / "store.zarr"
    run("import", "mutations", folder / "mutations", "-o", store)
    (own := store / "mine.tsv").write_text("P4\tALK\n")
    store.chmod(0o700)
    with pytest.raises(InputError, match="holds mutations"):
        run("import", "network", folder / "network", "-o", store, "--overwrite")
    with pytest.raises(InputError, match="also the input"):
        run("import", "mutations", store, "-o", store, "--overwrite")
    run("import", "mutations", own, "-o", store, "--overwrite", "--threads", 1)
    assert list(distnet.open(store)["patient"].values) == ["P4"]
    assert own.exists()
    assert store.stat().st_mode & 0o777 == 0o700


@pytest.mark.slow
def test_import_reads_files_on_workers(folder, monkeypatch):
    paths = [folder / f"{index}.tsv" for index in range(20)]
    for index, path in enumerate(paths):
        path.write_text(f"P{index}\tTP53\n")
    monkeypatch.setattr("distnet.formats.cohort.mutation_files.read_calls", None)  # not here
    run("import", "mutations", *paths, "-o", folder / "store.zarr", "--workers", 1)
    assert distnet.open(folder / "store.zarr")["mutated"].sum() == 20


def test_a_refused_import_writes_nothing(folder):
    with pytest.raises(InputError, match="one column"):
        run("import", "network", folder / "names", "-o", folder / "store.zarr")
    assert not list(folder.glob("store*"))


@pytest.mark.parametrize("kind", FILES)
def test_info_tells_what_a_file_holds(folder, kind):
    assert f"read as {kind} " in run("info", folder / kind).stdout


def test_info_can_be_told_the_kind(folder):
    assert "3 patients, 2 groups" in run("info", folder / "mutations", "--as", "groups").stdout
    assert "1 peaks of 20 bases" in run("info", folder / "peaks.bed").stdout


def test_info_shows_control_characters_as_text(folder):
    (folder / "names").write_text("Sox2\n\x1b[2JKlf4\n")
    assert "\\x1b[2JKlf4" in distnet.info(folder / "names")


@pytest.mark.slow
def test_reading_a_table_imports_nothing_that_it_does_not_need(folder):
    code = (
        f"import sys, distnet; distnet.read_mutations({str(folder / 'mutations')!r}); "
        "print({'zarr', 'h5py', 'openpyxl', 'numba', 'distributed'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "text",
    [
        "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ta.bam\n"
        "TP53\t17\t1\t9\t+\t9\t7\nMYC\t8\t1\t50\t-\t50\t0\n",
        "TP53\t5\nMYC\t0\n__no_feature\t7\n",
        "7157\t5\n4609\t0\n672\t3\n__no_feature\t7\n",
        "ENSG01\tTP53\t5\nENSG02\tMYC\t0\n__no_feature\t\t7\n",
    ],
    ids=["featureCounts", "HTSeq", "by Entrez numbers", "with names"],
)
def test_one_samples_counts_are_no_network(folder, text):
    (folder / "counts.txt").write_text(text)
    assert "read as expression" in distnet.info(folder / "counts.txt")
