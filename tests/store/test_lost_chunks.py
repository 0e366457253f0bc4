"""Another program's Zarr: a lost chunk is refused wherever it differs from an unwritten one."""

import pickle
import shutil

import numpy as np
import pytest
import xarray as xr
import zarr
from scipy import sparse

import distnet
from distnet.errors import InputError, StoreError
from distnet.formats.matrices import cells
from tests.formats.contents import levels, notes

pytestmark = pytest.mark.filterwarnings("ignore:::zarr", "ignore:::xarray")
VALUES = np.random.default_rng(0).poisson(1, (12, 4)).astype(np.float32)
NAMES = {"sample": [f"c{n:02}" for n in range(12)], "gene": list("ABCD")}


@pytest.fixture(params=[2, 3])
def version(request):
    return request.param


def lose(store, array, index=1):
    chunks = sorted(p for p in (store / array).rglob("[0-9]*") if p.is_file())
    chunks[index].unlink()


def of_anndata(store, version, values=VALUES, is_dense=False, **settings):
    root = zarr.open_group(store, mode="w", zarr_format=version)
    for axis, dim in {"obs": "sample", "var": "gene"}.items():
        root.create_group(axis).attrs["_index"] = "_index"
        root[axis].create_array("_index", data=np.array(NAMES[dim], "T"), chunks=(3,))
    root["obs"].create_array("doublet", data=np.zeros(12, bool))
    if is_dense:
        root.create_array("X", data=values, chunks=(4, 4), config=settings)
        return store
    root.create_group("X").attrs.update({"encoding-type": "csr_matrix", "shape": [12, 4]})
    for part in ("data", "indices", "indptr"):
        root["X"].create_array(part, data=getattr(sparse.csr_array(values), part), chunks=(5,))
    return store


def of_xarray(store, version, values=VALUES):
    dataset = xr.Dataset({"expression": (("sample", "gene"), values)}, NAMES)
    chunks = {"expression": {"chunks": (4, 4)}, "sample": {"chunks": (3,)}}
    dataset.to_zarr(store, zarr_format=version, encoding=chunks)
    return store


@pytest.mark.parametrize("array", ["X/data", "X/indices", "X/indptr", "obs/_index", "var/_index"])
@pytest.mark.parametrize("index", [0, 1])
def test_anndatas_names_and_sparse_parts_have_every_chunk(tmp_path, version, array, index):
    store = of_anndata(tmp_path / "a.zarr", version)
    np.testing.assert_array_equal(distnet.read_expression(store)["expression"], VALUES)
    lose(store, array, index)
    with pytest.raises(StoreError, match=f"the chunk {array}/.* is missing"):
        distnet.read_expression(store)


def test_a_dense_chunk_of_zeros_is_told_of_unless_its_writer_kept_those(tmp_path, version):
    values = VALUES * (np.arange(12) >= 4)[:, None]
    dataset = distnet.read_expression(of_anndata(tmp_path / "a.zarr", version, values, True))
    np.testing.assert_array_equal(dataset["expression"], values)
    assert "1 chunks of the matrix are absent" in notes(dataset)
    lose(
        store := of_anndata(tmp_path / "b.zarr", version, values, True, write_empty_chunks=True),
        "X",
    )
    with pytest.raises(StoreError, match="is missing"):
        distnet.read_expression(store)


def test_xarrays_lost_chunks_are_not_filled_in(tmp_path, version):
    lose(store := of_xarray(tmp_path / "a.zarr", version), "expression")
    for source in (store, distnet.open(store)):
        with pytest.raises(InputError, match=r"lacks the chunk expression/.* --missing mean"):
            distnet.read_expression(source)
    assert distnet.read_expression(store, missing="mean").sizes["sample"] == 12
    lose(store, "sample")
    with pytest.raises(StoreError, match="the chunk sample/"):
        distnet.open(store)


def test_a_chunk_cut_short_a_lost_description_and_a_matrix_with_no_chunk(tmp_path, version):
    store = of_xarray(tmp_path / "a.zarr", version, VALUES.astype(int))
    chunks = [path for path in (store / "expression").rglob("[0-9]*") if path.is_file()]
    chunks[0].write_bytes(chunks[0].read_bytes()[:20])
    with pytest.raises(StoreError, match="cannot be read"):
        distnet.open(store).load()
    for chunk in chunks:
        chunk.unlink()
    with pytest.raises(StoreError, match="is missing"):
        distnet.open(store)
    (store / "gene" / ("zarr.json" if version == 3 else ".zarray")).unlink()
    with pytest.raises(StoreError, match="description of gene is missing"):
        distnet.open(store)


@pytest.mark.parametrize("write", [of_anndata, of_xarray])
@pytest.mark.parametrize("is_removed", [False, True])
def test_what_goes_after_opening_is_missed(tmp_path, monkeypatch, version, write, is_removed):
    monkeypatch.setattr(cells, "MAX_BYTES_IN_MEMORY", 0)
    dataset = distnet.read_expression(store := write(tmp_path / "a.zarr", version))
    dataset = pickle.loads(pickle.dumps(dataset))
    np.testing.assert_array_equal(dataset["expression"], VALUES)
    if is_removed:
        shutil.rmtree(store)
    else:
        lose(store, "X/data" if write is of_anndata else "expression")
    with pytest.raises(InputError, match=r"damaged|cannot be read"):
        dataset.load()


def test_a_store_that_xarray_wrote_is_checked_like_a_dataset(tmp_path, version):
    values = [[3, 1], [np.nan, 2], [5, 3]]
    coords = {"sample": ["c", "a", "b"], "gene": ["Y", "X"], "id": ("gene", [1, 2])}
    columns = {"batch": ("sample", [1, 2, 3]), "dose": ("sample", [0, 0, 0])}
    own = xr.Dataset({"tpm": (("sample", "gene"), values)} | columns, coords)
    own.transpose().to_zarr(tmp_path / "a.zarr", zarr_format=version)
    dataset = distnet.read_expression(tmp_path / "a.zarr")
    assert levels(dataset) == {"X": [2, 3, 1], "Y": [4, 5, 3]}
    assert [dataset.coords[name].values.tolist() for name in columns] == [[2, 3, 1], [0, 0, 0]]
    (tmp_path / "edges.tsv").write_text("A\tB\t1\nA\tC\t-1\nB\tC\t0\n")
    for read, end in ((distnet.read_network, "target"), (distnet.read_edges, "pair_target")):
        first = read(tmp_path / "edges.tsv")
        first.to_zarr(tmp_path / "b", mode="w", zarr_format=version)
        assert read(tmp_path / "b").equals(first)
        lose(tmp_path / "b", end, 0)
        with pytest.raises(StoreError, match="is missing"):
            read(tmp_path / "b")
