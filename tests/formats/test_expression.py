from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from distnet.errors import InputError
from distnet.formats.expression import arrays as stored_arrays
from distnet.formats.expression.reader import read_expression
from distnet.formats.expression.samples import read_sample_table
from distnet.store.reading import open_store
from distnet.store.writing import write_store
from tests.formats.conftest import shrink_memory
from tests.formats.contents import left_out, levels, notes

LEVELS = {"Nanog": [0, 2.5, 3], "Sox2": [1.5, 0, -1]}
FRAME = pd.DataFrame(LEVELS, index=["a", "b", "c"]).iloc[[2, 0, 1], ::-1]
BODY = "Sox2\tx\t1.5\t0\t-1\nNanog\t7\t0\t2.5\t3\n"
GCT = "#1.2\n2\t3\nName\tDescription\ta\tb\tc\n" + BODY
GEO = '!Series_title\t"A"\n\n!series_matrix_table_begin\n"ID_REF"\t"a"\t"b"\t"c"\n'
GEO_END = "!series_matrix_table_end\n"


def write_h5ad(path, matrix, layers=(), var=(), index=FRAME.columns):
    def put(parent, name, values):
        if not scipy.sparse.issparse(values):
            parent[name] = values
            return
        group = parent.create_group(name)
        group.attrs.update({"encoding-type": f"{values.format}_matrix", "shape": values.shape})
        group.update(data=values.data, indices=values.indices, indptr=values.indptr)

    with h5py.File(path, "w") as file:
        put(file, "X", matrix)
        for name, values in dict(layers).items():
            put(file.require_group("layers"), name, values)
        for axis, names in {"obs": FRAME.index, "var": index}.items():
            file.create_group(axis).attrs["_index"] = "names"
            file[axis]["names"] = list(names)
        for name, values in dict(var).items():
            codes, categories = pd.factorize(pd.Index(values))
            file["var"].create_group(name).update(codes=codes, categories=list(categories))
    return path


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(),
        FRAME.to_csv(index_label="sample"),
        FRAME.T.to_csv(sep=";", decimal=","),
        FRAME.T.to_csv(sep=" ", index_label=False),
        FRAME.T.iloc[:, ::-1].assign(gene=FRAME.columns).to_csv(index=False),
        FRAME.T.reset_index(names="gene").to_csv(),
        "Hugo_Symbol\tEntrez_Gene_Id\ta\tb\tc\n" + BODY.replace("\tx", "\t6657"),
        "gene\ta\tnote\tb\tc\tis_de\nSox2\t1.5\tx\t0\t-1\tTRUE\nNanog\t0\ty\t2.5\t3\tFALSE\n",
        FRAME.T.to_csv(index_label=False).replace("\n", ",\n"),
        GCT,
        "#1.3\n2\t3\t1\t1\nid\tdose\ta\tb\tc\nbatch\tna\t1\t1\t2\n" + BODY,
        GEO + '"Sox2"\t1.5\t0\t-1\n"Nanog"\t0\t2.5\t3\n' + GEO_END,
    ],
)
def test_every_layout_gives_samples_by_genes(write, text):
    dataset = read_expression(write(text))
    assert levels(dataset) == LEVELS
    assert list(dataset["sample"].values) == ["a", "b", "c"]


def test_samples_need_no_names(write):
    ordered = FRAME.sort_index()
    assert levels(read_expression(write(ordered.to_csv(index=False)))) == LEVELS
    assert levels(read_expression(write(ordered.T.to_csv(header=False)))) == LEVELS
    assert levels(read_expression(pd.DataFrame(LEVELS))) == LEVELS
    counts = pd.DataFrame({"Sox2": [5, 7], "Nanog": [1, 0]})
    assert levels(read_expression(counts)) == counts.to_dict("list")


def test_entrez_numbers_name_genes(write):
    frame = FRAME.set_axis([6657, 79923], axis=1).T
    expected = {"6657": LEVELS["Sox2"], "79923": LEVELS["Nanog"]}
    for source in (frame, frame.rename_axis("EG"), write(frame.to_csv(index_label="GeneID"))):
        assert levels(read_expression(source, regulators=["6657"])) == expected
    with pytest.raises(InputError, match=r"--genes-in input.txt=rows, or --genes-in"):
        read_expression(unlisted := write(frame.to_csv(index_label="EG")))
    assert levels(read_expression(unlisted, genes_in="rows")) == expected
    assert list(levels(read_expression(unlisted, genes_in="columns"))) == ["EG", "a", "b", "c"]


def test_the_regulators_tell_the_orientation_and_the_column_of_names(write):
    path = write("\tu\tv\nx\t1\t2\ny\t3\t4\n")
    assert list(levels(read_expression(path))) == ["x", "y"]
    assert list(levels(read_expression(path, regulators=["x"], genes_in="columns"))) == ["u", "v"]
    assert levels(read_expression(path, regulators=["x"])) == {"x": [1, 2], "y": [3, 4]}
    assert levels(read_expression(path, regulators=["u"])) == {"u": [1, 3], "v": [2, 4]}
    assert list(levels(read_expression(write(GCT), regulators=["x"]))) == ["7", "x"]


@pytest.mark.parametrize("on_disk", [False, True])
def test_repeated_constant_and_missing_genes(write, monkeypatch, on_disk):
    if on_disk:
        shrink_memory(monkeypatch)
    path = write("gene,a,b,c,d\nA,1,2,3,4\nflat,5,5,5,5\nA,3,4,5,6\ngap,1,NA,2,6\nlost,,,,\n")
    with pytest.raises(InputError, match=r"5 missing .* gap in b.* --missing drop"):
        read_expression(path, missing="refuse")
    dropped = read_expression(path, missing="drop")
    assert levels(dropped) == {"A": [2, 3, 4, 5], "flat": [5] * 4}
    assert left_out(dropped) == {"genes with missing values": 2}
    assert "1 repeated genes were averaged" in notes(dropped)
    assert levels(read_expression(path, missing="mean")) == levels(dropped) | {"gap": [1, 3, 2, 6]}


def test_a_dataset_is_checked_for_missing_values_too():
    array = xr.DataArray(FRAME, dims=("sample", "gene"))
    assert levels(read_expression(array)) == LEVELS
    with pytest.raises(InputError, match="missing"):
        read_expression(array.where(array > 0), missing="refuse")


@pytest.mark.slow
def test_a_store_that_was_persisted_on_a_cluster_is_read_there(tmp_path):
    from distributed import Client

    write_store(read_expression(FRAME), tmp_path / "store")
    loopback = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, n_workers=1, protocol="tcp://", host="127.0.0.1", **loopback):
        assert levels(read_expression(open_store(tmp_path / "store").persist())) == LEVELS


def test_files_on_two_scales_are_not_joined():
    counts = pd.DataFrame(np.random.default_rng(0).poisson(50, (200, 4)), columns=list("abcd"))
    counts = counts.rename("G{}".format)
    assert read_expression([counts[["a", "b"]], counts[["c", "d"]]]).sizes["sample"] == 4
    with pytest.raises(InputError, match=r"raw counts, but .* logged"):
        read_expression([counts[["a", "b"]], np.log2(counts[["c", "d"]])])


def test_files_are_joined_by_their_samples():
    dataset = read_expression([FRAME[:1].assign(Klf4=1.0), FRAME[1:].T])
    assert levels(dataset) == LEVELS
    assert left_out(dataset) == {"genes that some file lacks": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GCT.replace("2\t3\nN", "3\t3\nN"), "declares 3 rows"),
        (GEO + GEO_END, "supplementary files"),
        (GEO + '"Sox2"\t1\t2\t3\n', "cut short"),
        ("gene,a,a\nSox2,1,2\n", "more than one sample called a"),
        (
            "gene,a,b\nSox2,1,2\nKlf4,1,low\nMyc,1,2\n",
            "line 3: 'low' in column b.*--drop-columns input.txt=b",
        ),
        (
            "gene,a,b\nSox2,1,low\nKlf4,1,2.5\nMyc,1,high\n",
            "'low' in column b",
        ),
        ("gene,a,b\nSox2,1,2\nKlf4,1\n", "line 3"),
        ("gene,a,b\nSox2,1,inf\n", "infinite"),
        ("gene,sample,value\nSox2,a,1\nSox2,b,2\n", "Pivot"),
        ("gene,tissue,a,b\nMYC,x,1,1\nMYC,y,2,1\nFOS,x,3,2\nFOS,y,4,1\n", "Pivot"),
        ("Sox2\nKlf4\n", "not a matrix"),
        ("1.5,2,3\n2.5,3,4\n", "names no genes"),
        (FRAME.to_csv(index_label="gene"), "--genes-in input.txt=rows, or --genes-in"),
    ],
    ids=lambda value: value[-20:],
)
def test_what_is_not_a_whole_matrix_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_expression(write(text))


@pytest.mark.parametrize("layout", [np.array, scipy.sparse.csr_array, scipy.sparse.csc_array])
def test_h5ad_and_anndata_stream_dense_or_sparse(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(stored_arrays, "BLOCK_CELLS", 2)
    shrink_memory(monkeypatch)
    matrix, doubled = layout(FRAME.to_numpy()), layout(2 * FRAME.to_numpy(np.float32))
    path = write_h5ad(tmp_path / "cells.h5ad", matrix, {"counts": doubled})
    data = SimpleNamespace(X=matrix, layers={"counts": doubled}, raw=None, var=pd.DataFrame())
    data.obs, data.obs_names, data.var_names = pd.DataFrame(), FRAME.index, FRAME.columns
    for source in (path, data):
        assert levels(read_expression(source)) == LEVELS
        counts = read_expression(source, layer="counts")
        assert levels(counts)["Sox2"] == [3, 0, -2]
        assert counts["expression"].dtype == np.float32
        with pytest.raises(InputError, match=r"no layer raw\. --layer can name counts"):
            read_expression(source, layer="raw")


def test_h5ad_genes_go_by_the_column_that_has_the_regulators(tmp_path):
    path = tmp_path / "cells.h5ad"
    write_h5ad(path, FRAME.to_numpy(), var={"feature_name": FRAME.columns}, index=["E1", "E2"])
    assert list(levels(read_expression(path))) == ["E1", "E2"]
    assert levels(read_expression(path, regulators=["Sox2"])) == LEVELS


def test_a_damaged_h5ad_is_refused(tmp_path):
    path = write_h5ad(tmp_path / "cells.h5ad", scipy.sparse.csr_array(FRAME.to_numpy()))
    with h5py.File(path, "r+") as file:
        file["X/indices"][0] = 99
    with pytest.raises(InputError, match="damaged"):
        read_expression(path)
    with h5py.File(path, "r+") as file:
        del file["obs/names"]
        file["obs"].create_dataset("names", (10**10,), "S8", chunks=True)
    with pytest.raises(InputError, match="expands to over"):
        read_expression(path)


finite = st.floats(allow_nan=False, allow_infinity=False)


@given(arrays(float, (4, 3), elements=finite), st.booleans(), st.sampled_from(["\t.", ",.", ";,"]))
def test_any_values_survive_a_round_trip(tmp_path_factory, values, transposed, marks):
    frame = pd.DataFrame(values, ["s1", "s2", "s3", "s4"], ["MYC", "SOX2", "VIM"])
    path = tmp_path_factory.mktemp("round") / "matrix"
    (frame.T if transposed else frame).to_csv(path, sep=marks[0], decimal=marks[1])
    np.testing.assert_array_equal(read_expression(path, decimal="comma")["expression"], values)


def test_a_lazily_derived_matrix_is_computed_once():
    calls = []
    lazy = read_expression(FRAME)["expression"].chunk(sample=1)
    counted = lazy.data.map_blocks(lambda block: calls.append(1) or block, meta=lazy.data._meta)
    dataset = read_expression(lazy.copy(data=counted).where(lambda x: x != 2.5))
    assert levels(dataset)["Nanog"] == [0, 1.5, 3]
    assert len(calls) == 3


def test_a_table_of_samples_obeys_its_own_decimal_mark(write):
    table = write("sample\tdose\nA\t1,250\nB\t2,500\n", "doses.tsv")
    doses = read_sample_table(table, decimal="doses.tsv=comma")["dose"]
    assert doses.values.tolist() == [1.25, 2.5]
