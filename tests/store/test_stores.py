import itertools
import json
import math
import pickle
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
import zarr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import distnet
from distnet.errors import InputError, StoreError
from distnet.store import address, writing
from distnet.store.fingerprint import fingerprint
from distnet.store.scratch import scratch_path
from distnet.store.sparse import compressed, csr_meta, dense_view, is_sparse
from distnet.store.writing import write_store


def cohort(seed=0, chunks=(4, -1)):
    mutated = (np.random.default_rng(seed).random((10, 5)) < 0.4).astype("uint8")
    mutated[4:8] = 0
    coords = {"patient": [f"p{i}" for i in range(10)], "gene": ["007", "NA", "=1", "é", "1-Mar"]}
    return xr.Dataset(
        {"mutated": (("patient", "gene"), da.from_array(mutated, chunks))},
        coords,
        {"kind": "mutations", "account": {"source": "a.maf", "kept": {"rows": np.int64(3)}}},
    )


@pytest.fixture
def store(tmp_path):
    write_store(cohort(), tmp_path / "a.zarr")
    return tmp_path / "a.zarr"


def test_a_store_opens_without_computing_and_gives_back_what_was_written(store):
    def refuse(*_, **__):
        raise AssertionError("opening computed something")

    with dask.config.set(scheduler=refuse):
        opened = distnet.open(store)
    assert opened.mutated.chunks == ((4, 4, 2), (5,))
    assert opened.attrs == cohort().attrs
    xr.testing.assert_equal(pickle.loads(pickle.dumps(opened)), cohort())


def test_xarray_reads_a_store_without_distnet(store):
    plain = xr.open_zarr(store, consolidated=False)
    np.testing.assert_array_equal(plain.mutated, cohort().mutated)
    assert plain.gene.values.tolist() == cohort().gene.values.tolist()


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", ">i4", "i8", "f2", "f4", ">f8", "U3", "O"])
@pytest.mark.parametrize("shape", [(), (0,), (5,), (5, 3), (2, 0), (3, 5, 2)])
def test_zarr_reads_what_is_encoded_without_it(tmp_path, dtype, shape):
    values = np.arange(math.prod(shape)).reshape(shape[::-1]).T
    values = values.astype("U3").astype(dtype) if dtype == "O" else values.astype(dtype)
    dims = tuple("abc"[: len(shape)])
    lazy = da.from_array(values, 2)  # with chunks at the edges
    copy = writing.write_variables(
        xr.Dataset({"x": (dims, values), "y": (dims, lazy)}), str(tmp_path)
    )
    for name in "xy":
        assert np.array(zarr.open_array(tmp_path / name)[...]).tolist() == values.tolist()
        assert copy[name].to_numpy().tolist() == values.tolist()


def test_irregular_chunks_are_written_whole(tmp_path):
    write_store(cohort(chunks=((1, 6, 3), (2, 3))), tmp_path / "b.zarr")
    xr.testing.assert_equal(distnet.open(tmp_path / "b.zarr"), cohort())


@given(st.lists(st.text(), unique=True, max_size=5), st.text(min_size=1, max_size=8))
def test_any_text_is_a_label_or_a_column_name(patients, column):
    values = ("patient", np.arange(len(patients), dtype=float))
    labels = np.array(patients, dtype=object)
    table = xr.Dataset(
        {"time": values, "event": values, f"/{column}": ("patient", labels)},
        {"patient": labels},
        {"kind": "clinical"},
    )
    write_store(table, url := scratch_path("text.zarr"))
    xr.testing.assert_equal(distnet.open(url), table)


def test_every_flipped_bit_of_a_chunk_is_noticed(store):
    chunk, opened = store / "mutated/c.0.0", distnet.open(store)
    original = chunk.read_bytes()
    for position in range(len(original)):
        changed = bytearray(original)
        changed[position] ^= 1 << position % 8
        chunk.write_bytes(changed)
        with pytest.raises(StoreError, match="damaged"):
            opened.mutated[:4].compute()


def test_a_missing_chunk_is_an_error_before_and_after_opening(store):
    opened = distnet.open(store)
    (store / "mutated/c.1.0").unlink()  # the chunk of zeros
    with pytest.raises(StoreError, match="0 is missing"):
        distnet.open(store)
    with pytest.raises(StoreError, match="0 is missing"):
        opened.mutated.compute()


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("zarr.json", lambda m: m["attributes"]["distnet"].update(format=99), "Upgrade distnet"),
        ("zarr.json", lambda m: m["attributes"].update(distnet={"format": 1}), "unfinished"),
        ("zarr.json", lambda m: m["attributes"].update(kind="network"), "checksum"),
        ("zarr.json", lambda m: m["attributes"].clear(), "lost the manifest"),
        ("mutated/zarr.json", lambda m: m.update(shape=[8, 5]), "missing or changed"),
    ],
)
def test_changed_metadata_is_refused(store, file, change, message):
    metadata = json.loads((store / file).read_text())
    change(metadata)
    (store / file).write_text(json.dumps(metadata))
    with pytest.raises(StoreError, match=message):
        distnet.open(store)


def test_only_a_store_is_overwritten_and_only_when_asked(store, tmp_path):
    with pytest.raises(InputError, match="already exists"):
        write_store(cohort(1), store)
    with pytest.raises(InputError, match="not a distnet store"):
        write_store(cohort(1), tmp_path, overwrite=True)
    stale = distnet.open(store)
    write_store(cohort(1), store, overwrite=True)
    xr.testing.assert_equal(distnet.open(store), cohort(1))
    with pytest.raises(StoreError, match="replaced after it was opened"):
        stale.compute()


def test_overwriting_keeps_the_users_files_and_the_mode_and_refuses_another_kind(store):
    (store / "calls.maf").write_text("mine")
    store.chmod(0o700)
    write_store(cohort(1), store, overwrite=True)
    assert (store / "calls.maf").read_text() == "mine"
    assert store.stat().st_mode & 0o777 == 0o700
    names = xr.Dataset(coords={"gene": ["A"]}, attrs={"kind": "names"})
    with pytest.raises(InputError, match="holds mutations, which names would replace"):
        write_store(names, store, overwrite=True)
    (store / "panel").write_text("mine too")
    with pytest.raises(InputError, match="panel was not written by distnet"):
        write_store(cohort().assign(panel=("patient", ["a"] * 10)), store, overwrite=True)
    with pytest.raises(InputError, match="also the input"):
        write_store(distnet.open(store), store, overwrite=True)
    xr.testing.assert_equal(distnet.open(store), cohort(1))


@pytest.mark.parametrize("moves", range(6))
def test_a_store_stopped_while_it_is_replaced_says_so_and_a_rerun_mends_it(
    store, monkeypatch, moves
):
    move, count = address.move, itertools.count()

    def move_or_stop(source, destination):
        if next(count) == moves:
            raise KeyboardInterrupt
        move(source, destination)

    with monkeypatch.context() as patch:
        patch.setattr(address, "move", move_or_stop)
        with pytest.raises(KeyboardInterrupt):
            write_store(cohort(1), store, overwrite=True)
    with pytest.raises(StoreError, match="unfinished: run its command again"):
        distnet.open(store)
    write_store(cohort(1), store, overwrite=True)
    xr.testing.assert_equal(distnet.open(store), cohort(1))
    assert {path.name for path in store.iterdir()} == {"zarr.json", "mutated", "patient", "gene"}


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("is_a_copy", [False, True])
def test_a_store_that_xarray_wrote_is_an_input(store, tmp_path, zarr_format, is_a_copy):
    dataset = xr.open_zarr(store, consolidated=False) if is_a_copy else cohort().drop_attrs()
    dataset.drop_encoding().to_zarr(tmp_path / "plain.zarr", zarr_format=zarr_format)
    read = distnet.read_mutations(tmp_path / "plain.zarr")
    xr.testing.assert_equal(read, distnet.read_mutations(cohort()))


@pytest.mark.parametrize("rows", [(4, 4, 2), (1, 6, 3)])
def test_a_large_sparse_matrix_stays_sparse(tmp_path, monkeypatch, rows):
    monkeypatch.setattr(writing, "SPARSE_ABOVE_BYTES", 0)
    dataset = cohort()
    blocks = dataset.mutated.data.rechunk((rows, -1)).map_blocks(compressed, meta=csr_meta("u1"))
    dataset.mutated.data = dense_view(blocks)
    write_store(dataset, store := tmp_path / "sparse.zarr")
    opened = distnet.open(store)
    assert is_sparse(opened.mutated.data)
    assert not is_sparse((opened.mutated + 1).data)
    xr.testing.assert_equal(opened, cohort())
    assert fingerprint(opened) == fingerprint(cohort())
    np.testing.assert_array_equal(xr.open_zarr(store, consolidated=False).mutated, dataset.mutated)
    original = (chunk := store / "mutated/c.0.0").read_bytes()
    for position in range(len(original)):
        changed = bytearray(original)
        changed[position] ^= 1 << position % 8
        chunk.write_bytes(changed)
        with pytest.raises(StoreError, match="damaged"):
            opened.compute()


@given(arrays(st.sampled_from(["f4", "f8"]), (3, 4), elements=st.sampled_from([0, 1, -1, 2])))
def test_no_change_of_two_cells_escapes_a_fingerprint(values):
    negated, swapped = values.copy(), values[[1, 0, 2]]
    negated[0, :2] = 0 - negated[0, :2]
    for other in (negated, swapped):
        prints = {fingerprint(xr.Dataset({"x": (("a", "b"), x)})) for x in (values, other)}
        assert len(prints) == 1 + (values != other).any()


def test_a_failed_write_keeps_the_old_store(store):
    def fail(block):
        raise OSError("no space")

    broken = cohort(1)
    broken.mutated.data = broken.mutated.data.map_blocks(fail, meta=np.empty((0, 0), "uint8"))
    with pytest.raises(OSError, match="no space"):
        write_store(broken, store, overwrite=True)
    xr.testing.assert_equal(distnet.open(store), cohort())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.drop_vars("mutated"), "needs the variable mutated"),
        (lambda d: d.transpose(), "must have the dimensions"),
        (lambda d: d.assign(mutated=d.mutated / 2), "must hold whole numbers"),
        (lambda d: d.assign(other=d.mutated), "no variable called other"),
    ],
)
def test_a_dataset_must_match_its_kind(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        write_store(change(cohort()), tmp_path / "c.zarr")
    assert not list(Path(tmp_path).iterdir())


def test_a_fingerprint_follows_content_and_nothing_else(store):
    same = [cohort(), cohort(chunks=(3, 2)), cohort().compute(), distnet.open(store)]
    assert len({fingerprint(dataset) for dataset in same}) == 1
    renamed = cohort().assign_coords(gene=list("abcde"))
    other = [cohort(), cohort(1), renamed, distnet.open(store).isel(patient=slice(9))]
    assert len({fingerprint(dataset) for dataset in other}) == 4
