"""Single cells: every container gives the same sparse matrix, small or large."""

import fcntl
import gzip
import os

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr
import zarr
from scipy import sparse

import distnet
from distnet.errors import InputError
from distnet.formats.expression import arrays
from distnet.formats.expression.samples import read_sample_table
from distnet.formats.matrices import cells
from distnet.store.origins import files_behind
from distnet.store.sparse import is_sparse, sparse_blocks
from tests.formats.contents import left_out, notes

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(0.4, (200, 6)).astype(np.float32)
GENES = ["SOX2", "KLF4", "MYC", "FOS", "JUN", "ACTB"]
IDS = [f"ENSG{number:011}" for number in range(6)]
CELLS = [f"c{number % 100:03}-{number // 100}" for number in range(200)]  # two sorted runs
FRAME = pd.DataFrame(COUNTS, CELLS, GENES)
BATCH = pd.Series(RNG.choice(["u", "v"], 200), CELLS)


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(cells, "MAX_BYTES_IN_MEMORY", 0)
        monkeypatch.setattr(cells, "MAX_HELD_CELLS", 100)
        monkeypatch.setattr(arrays, "ROWS_PER_STRETCH", 4)
        for module in (cells, arrays):
            monkeypatch.setattr(module, "BLOCK_CELLS", 100)
            monkeypatch.setattr(module, "sparse_rows_per_chunk", lambda n_columns: 60)
    return request.param


def assert_holds(dataset, frame=FRAME):
    expected = frame.sort_index().sort_index(axis=1)
    assert list(dataset["sample"].values) == list(expected.index)
    assert list(dataset["gene"].values) == list(expected.columns)
    assert is_sparse(dataset["expression"].data)
    np.testing.assert_array_equal(dataset["expression"], expected)
    first = sparse_blocks(dataset["expression"].data).blocks[0].compute()
    assert (first.format, first.has_canonical_format) == ("csr", True)


def put(group, name, values):
    values = np.asarray(values)
    if isinstance(group, h5py.Group):
        group[name] = values.astype("S") if values.dtype.kind in "UO" else values
    else:
        group.create_array(name, data=values.astype("T") if values.dtype.kind in "UO" else values)


def put_sparse(group, matrix):
    for name in ("data", "indices", "indptr"):
        put(group, name, getattr(matrix, name))


def put_anndata(root, frame, layout):
    matrix = layout(frame.to_numpy())
    put_sparse(group := root.create_group("X"), matrix)
    group.attrs.update({"encoding-type": f"{matrix.format}_matrix", "shape": list(frame.shape)})
    for axis, names in {"obs": frame.index, "var": frame.columns}.items():
        root.create_group(axis).attrs["_index"] = "_index"
        put(root[axis], "_index", names)
    codes, categories = pd.factorize(BATCH[frame.index])
    put(batch := root["obs"].create_group("batch"), "codes", codes)
    put(batch, "categories", categories)


def h5ad(folder, frame=FRAME, layout=sparse.csr_array):
    with h5py.File(folder / "cells.h5ad", "w") as file:
        put_anndata(file, frame, layout)
    return folder / "cells.h5ad"


def h5ad_by_gene(folder):
    return h5ad(folder, layout=sparse.csc_array)


def h5ad_shuffled(folder):
    return h5ad(folder, FRAME.sample(frac=1, random_state=0))


def anndata_zarr(folder):
    put_anndata(zarr.open_group(folder / "cells.zarr", mode="w"), FRAME, sparse.csr_array)
    return folder / "cells.zarr"


def loom(folder):
    with h5py.File(folder / "cells.loom", "w") as file:
        file["matrix"] = COUNTS.T
        for name, values in {"CellID": CELLS, "batch": BATCH, "umap": np.ones((200, 2))}.items():
            put(file, f"col_attrs/{name}", values)
        put(file, "row_attrs/Accession", IDS)
        put(file, "row_attrs/Gene", GENES)
    return folder / "cells.loom"


def ranger_hdf5(folder, genome="matrix"):
    with h5py.File(folder / "cells.h5", "a") as file:
        put_sparse(group := file.create_group(genome), sparse.csc_array(COUNTS.T.astype(np.int32)))
        names = {"genes": IDS, "gene_names": GENES}
        if genome == "matrix":
            kinds = ["Gene Expression"] * 6
            names = {"features/id": IDS, "features/name": GENES, "features/feature_type": kinds}
        for name, values in (names | {"barcodes": CELLS, "shape": [6, 200]}).items():
            put(group, name, values)
    return folder / "cells.h5"


def ranger_2_hdf5(folder):
    return ranger_hdf5(folder, "GRCh38")


def ranger_folder(folder, prefix="", genes=GENES, kinds=("Gene Expression",) * 6):
    with gzip.open(folder / f"{prefix}matrix.mtx.gz", "wb") as file:
        scipy.io.mmwrite(file, sparse.coo_array(COUNTS.T.astype(int)))
    features = pd.DataFrame({"id": IDS, "name": genes, "kind": kinds})
    for name, table in {"features": features, "barcodes": pd.Series(CELLS)}.items():
        table.to_csv(folder / f"{prefix}{name}.tsv.gz", sep="\t", header=False, index=False)
    return folder


ANNOTATED = [h5ad, h5ad_by_gene, h5ad_shuffled, anndata_zarr, loom]


@pytest.mark.parametrize("make", [*ANNOTATED, ranger_hdf5, ranger_2_hdf5, ranger_folder])
def test_every_container_gives_the_same_sparse_cells(tmp_path, size, make):
    dataset = distnet.read_expression(make(tmp_path))
    assert_holds(dataset)
    if make in ANNOTATED:
        assert dataset["batch"].to_series().to_dict() == BATCH.to_dict()


@pytest.mark.parametrize("make", [anndata_zarr, loom, ranger_hdf5, ranger_folder])
def test_cells_are_imported_and_described(tmp_path, make):
    source = make(tmp_path)
    assert "200 samples, 6 genes" in distnet.info(source)
    store = distnet.import_files("expression", source, tmp_path / "store.zarr", quiet=True)
    assert store.equals(distnet.read_expression(source))


@pytest.mark.parametrize("size", ["large"], indirect=True)
def test_ordered_cells_wait_in_their_file_and_notice_a_change(tmp_path, size):
    path = h5ad(tmp_path)
    dataset = distnet.read_expression(path)
    assert files_behind(dataset) == {str(path)}
    os.utime(path, (0, 0))
    with pytest.raises(InputError, match="has changed since"):
        dataset.load()


def test_hdf5_is_read_whoever_holds_its_lock_or_has_it_open(tmp_path):
    with open(path := h5ad(tmp_path)) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert_holds(distnet.read_expression(path))
    with h5py.File(path):
        assert_holds(distnet.read_expression(path))


def test_repeats_are_averaged_and_other_features_left_out(tmp_path, size):
    kinds = ["Gene Expression"] * 5 + ["Antibody Capture"]
    folder = ranger_folder(tmp_path, genes=[*GENES[:4], "SOX2", "MYC"], kinds=kinds)
    dataset = distnet.read_expression(folder)
    assert_holds(dataset, FRAME[GENES[:4]].assign(SOX2=(FRAME["SOX2"] + FRAME["JUN"]) / 2))
    assert left_out(dataset) == {"features of the type Antibody Capture": 1}


@pytest.mark.parametrize("make", [loom, ranger_hdf5, ranger_folder])
def test_genes_are_named_as_the_regulators_are(tmp_path, make):
    dataset = distnet.read_expression(make(tmp_path), regulators=IDS[:1])
    assert_holds(dataset, FRAME.set_axis(IDS, axis=1))


def test_a_loom_file_names_its_genes_in_a_listed_attribute(tmp_path):
    with h5py.File(path := loom(tmp_path), "r+") as file:
        del file["row_attrs/Accession"]
        file.move("row_attrs/Gene", "row_attrs/gene_name")
    assert_holds(distnet.read_expression(path))
    with h5py.File(path, "r+") as file:
        file.move("row_attrs/gene_name", "row_attrs/what")
    with pytest.raises(InputError, match="Call that attribute Gene"):
        distnet.read_expression(path)


def test_runs_that_share_barcodes_are_told_apart(tmp_path):
    for run in ("GSM1_", "GSM2_"):
        ranger_folder(tmp_path, run)
    with pytest.raises(InputError, match="several matrices"):
        distnet.read_expression(tmp_path)
    dataset = distnet.read_expression(sorted(tmp_path.glob("*.mtx.gz")))
    assert_holds(dataset, pd.concat([FRAME.rename(index=f"GSM{n}:{{}}".format) for n in (1, 2)]))
    assert list(dataset["file"].values) == ["GSM1"] * 200 + ["GSM2"] * 200


def test_a_genome_must_be_chosen_among_several(tmp_path):
    ranger_hdf5(tmp_path, "hg19")
    with pytest.raises(InputError, match="--layer can name hg19, mm10"):
        distnet.read_expression(path := ranger_hdf5(tmp_path, "mm10"))
    assert_holds(distnet.read_expression(path, layer="mm10"))


@pytest.mark.parametrize("prefixes", [("GRCh38_", "mm10___"), ("pig_", "pcv_")])
def test_one_of_two_genomes_is_chosen_by_the_regulators_or_by_name(tmp_path, monkeypatch, prefixes):
    first, second = prefixes
    monkeypatch.setitem(
        globals(), "IDS", [p + i for p, i in zip([first] * 4 + [second] * 2, IDS, strict=True)]
    )
    genes = [first + gene for gene in GENES[:4]] + [second + "Jun", second + "MYC"]
    folder = ranger_folder(tmp_path, genes=genes)
    assert_holds(distnet.read_expression(folder, regulators=["MYC", "FOS"]), FRAME[GENES[:4]])
    other = distnet.read_expression(folder, layer=second.strip("_"))
    assert_holds(other, FRAME[GENES[4:]].set_axis(["Jun", "MYC"], axis=1))
    assert left_out(other) == {"genes of other genomes": 4}
    assert_holds(both := distnet.read_expression(folder), FRAME.set_axis(genes, axis=1))
    assert f"--layer {first.strip('_')}" in notes(both)
    with pytest.raises(InputError, match="no layer hg19"):
        distnet.read_expression(folder, layer="hg19")


@pytest.mark.parametrize(
    ("column", "kinds", "n_genes"),
    [
        ("feature_types", ["GEX"] * 4 + ["ATAC", "new kind"], 4),
        ("feature_type", ["Gene Expression"] * 5 + ["Antibody Capture"], 5),
        ("feature_type", ["protein_coding"] * 5 + ["lncRNA"], 6),
    ],
)
def test_only_the_features_of_var_that_are_genes_are_read(tmp_path, column, kinds, n_genes):
    with h5py.File(path := h5ad(tmp_path), "r+") as file:
        put(file["var"], column, kinds)
    assert_holds(distnet.read_expression(path), FRAME[GENES[:n_genes]])


def test_peaks_and_joint_names_are_read_alike_in_every_format(tmp_path):
    names = [f"{id}_{gene}" for id, gene in zip(IDS, GENES[:4], strict=False)]
    frame = FRAME.set_axis([*names, "chr1:100-200", "chrX-5-9"], axis=1)
    frame.to_csv(tmp_path / "cells.csv")
    sources = h5ad(tmp_path, frame), ranger_folder(tmp_path, genes=frame.columns), frame
    for source in (*sources, tmp_path / "cells.csv"):
        dataset = distnet.read_expression(source, regulators=["MYC"])
        expected = FRAME[sorted(GENES[:4])].sort_index()
        assert dataset["expression"].to_pandas().astype("f4").equals(expected)
        assert left_out(dataset) == {"peaks": 2}


def test_true_and_false_select_cells_and_those_stay_sparse(tmp_path):
    with h5py.File(path := h5ad(tmp_path), "r+") as file:
        put(file["obs"], "passed_qc", BATCH == "u")
    dataset = distnet.read_expression(path)
    for drop in (True, False):
        passed = distnet.read_expression(dataset.where(dataset.passed_qc, drop=drop))
        assert_holds(passed, FRAME[BATCH == "u"])


def test_cells_that_are_joined_over_different_genes_stay_sparse(tmp_path):
    dataset = distnet.read_expression(h5ad(tmp_path))
    parts = dataset.sel(sample=CELLS[50:]), dataset.sel(sample=CELLS[:50], gene=GENES[1:])
    both = xr.concat(parts, "sample", join="outer")
    assert_holds(distnet.read_expression(both, missing="drop"), FRAME[GENES[1:]])
    filled = FRAME.copy()
    filled.iloc[:50, 0] = COUNTS[50:, 0].sum() / np.float32(150)
    assert_holds(distnet.read_expression(both), filled)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: [*lines[:-1], "7 1 1"], "outside the matrix"),
        (lambda lines: [*lines[:-1], "1 1 x"], "damaged"),
        (lambda lines: [lines[0], "9 200 1", "1 1 1"], "name 6 genes"),
        (lambda lines: [lines[0].replace("general", "symmetric"), *lines[1:]], "kind of"),
    ],
)
def test_a_damaged_matrix_market_file_is_refused(tmp_path, change, message):
    path = ranger_folder(tmp_path) / "matrix.mtx.gz"
    path.write_text("\n".join(change(gzip.decompress(path.read_bytes()).decode().splitlines())))
    with pytest.raises(InputError, match=message):
        distnet.read_expression(tmp_path)


def test_the_categories_of_anndata_07_are_read_as_names(tmp_path):
    with h5py.File(path := h5ad(tmp_path, FRAME.set_axis(IDS, axis=1)), "r+") as file:
        put(file, "var/__categories/symbol", sorted(GENES))
        put(file, "var/symbol", [sorted(GENES).index(gene) for gene in GENES])
        file["var/symbol"].attrs["categories"] = file["var/__categories/symbol"].ref
    dataset = distnet.read_expression(path, regulators=["SOX2"])
    assert_holds(dataset)
    assert "column symbol" in notes(dataset)


@pytest.mark.filterwarnings("ignore:::anndata", "ignore:::zarr", "ignore::DeprecationWarning")
@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix, np.array])
def test_real_anndata_objects_and_what_they_write(tmp_path, layout):
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame(index=pd.Index(CELLS, dtype=object)).assign(
        sample=pd.Categorical([None, *BATCH[1:]]),
        depth=pd.array([None, *range(199)], "Int64"),
        is_t=np.arange(200) % 2 == 0,
        is_b=pd.Categorical(np.arange(200) % 2 == 1),
        is_nk=pd.array([None, *[True] * 199], "boolean"),
    )
    var = pd.DataFrame({"symbol": pd.Categorical(GENES)}, pd.Index(IDS, dtype=object))
    data = anndata.AnnData(layout(2 * COUNTS), obs, var, layers={"counts": layout(COUNTS)})
    data.raw = data.copy()
    data.write_h5ad(tmp_path / "a.h5ad", compression="gzip")
    data.write_zarr(tmp_path / "a.zarr")
    backed = anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")
    expected = FRAME.sort_index().sort_index(axis=1)
    for source in (data, data[::-1], backed, tmp_path / "a.h5ad", tmp_path / "a.zarr"):
        for layer, factor in {None: 2, "counts": 1, "raw": 2}.items():
            dataset = distnet.read_expression(source, regulators=GENES, layer=layer)
            np.testing.assert_array_equal(dataset["expression"], factor * expected)
            assert is_sparse(dataset["expression"].data) == (layout is not np.array)
        two = dataset.sel(sample=CELLS[:2])
        assert list(two["obs_sample"].values) == ["", BATCH.iloc[1]]
        assert (two["is_t"].dtype, two["is_t"].values.tolist()) == (bool, [True, False])
        assert two["is_b"].values.tolist() == [False, True]
        np.testing.assert_array_equal(two["is_nk"], [np.nan, 1])
        np.testing.assert_array_equal(two["depth"], [np.nan, 0])
    backed.file.close()
    network = distnet.infer_grn(data, GENES[:3], layer="counts", report=False, quiet=True)
    distnet.add_activities(data, network)
    data.write_h5ad(tmp_path / "b.h5ad")
    written = anndata.read_h5ad(tmp_path / "b.h5ad").obsm["activity"]
    np.testing.assert_array_equal(written, network["activity"].sel(sample=CELLS))


def test_a_table_of_samples_is_keyed_by_the_column_that_matches(write):
    path = write("n,cell,sample,dose,drug,ok\n1,b,x,0.5,None,TRUE\n2,a,NA,,y,FALSE\n")
    table = read_sample_table(path, ["a", "b"]).to_dataframe()
    assert table.fillna(-1).to_dict("index") == {
        "a": {"n": 2, "obs_sample": "", "dose": -1, "drug": "y", "ok": False},
        "b": {"n": 1, "obs_sample": "x", "dose": 0.5, "drug": "None", "ok": True},
    }


def test_real_files_agree_with_scipy_and_h5py(data_dir):
    folder = data_dir / "single_cell"
    ranger = distnet.read_expression(folder / "10x_v2", regulators=["ENSG00000160199"])
    matrix = scipy.io.mmread(folder / "10x_v2/matrix.mtx.gz", spmatrix=False).toarray()
    genes = pd.read_table(folder / "10x_v2/genes.tsv.gz", header=None)[0]
    barcodes = pd.read_table(folder / "10x_v2/barcodes.tsv.gz", header=None)[0]
    assert_holds(ranger, pd.DataFrame(matrix.T, barcodes, genes))
    with h5py.File(folder / "expr_mat.loom") as file:
        names = (file[key][:].astype(str) for key in ("col_attrs/CellID", "row_attrs/Gene"))
        expected = pd.DataFrame(file["matrix"][:].T, *names)
    assert_holds(distnet.read_expression(folder / "expr_mat.loom"), expected)
    blood = distnet.read_expression(folder / "pbmc_interferon.h5ad")
    assert blood["stim"].to_series().value_counts().tolist() == [1000, 1000]
    assert sparse_blocks(blood["expression"].data).compute().nnz == 1_129_806
