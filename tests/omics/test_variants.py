"""A cohort's variants, from the file to the blocks, whatever is done to the Dataset."""

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from distnet.formats.cohort.mutations import read_mutations
from distnet.omics.alterations import Effect
from distnet.omics.variants import variant_table, variants
from distnet.store.reading import open_store
from distnet.store.writing import write_store

CLASSES = {
    "Missense_Mutation": ("missense", "R{}H"),
    "Nonsense_Mutation": ("nonsense", "R{}*"),
    "Frame_Shift_Del": ("frameshift", "K{}Rfs*5"),
    "In_Frame_Del": ("inframe", "E{}del"),
    "Silent": ("silent", "Q{}Q"),
}
COLUMNS = ["patient", "gene", "effect", "codon", "allele"]


def listed(seed, n_rows=60):
    random = np.random.default_rng(seed)
    rows = [
        (f"P{random.integers(9)}", f"G{random.integers(12)}", name, int(random.integers(1, 4)))
        for name in random.choice(list(CLASSES), n_rows)
    ]
    expected = {(p, g, CLASSES[c][0], at, CLASSES[c][1].format(at)) for p, g, c, at in rows}
    maf = [(p, g, c, "p." + CLASSES[c][1].format(at)) for p, g, c, at in rows]
    names = ["Tumor_Sample_Barcode", "Hugo_Symbol", "Variant_Classification", "HGVSp_Short"]
    return pd.DataFrame(maf, columns=names), expected


def found(cohort, genes=None):
    rows, start = [], 0
    names = cohort.indexes["gene"] if genes is None else genes
    for block in dask.compute(*variants(cohort, genes)):
        patients = cohort.indexes["patient"][start + block.row]
        effects = [Effect(effect).name.lower() for effect in block.effect]
        rows += zip(
            patients, names[block.gene], effects, block.codon, block.allele.to_pylist(), strict=True
        )
        start += 4
    assert len(rows) == len(set(rows))
    return set(rows)


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("distnet.omics.mutations.MAX_BLOCK_PATIENTS", 4)
        yield


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_variants_go_with_their_patients_and_genes(seed):
    (maf, expected), random = listed(seed), np.random.default_rng(seed)
    cohort = read_mutations(maf)
    assert cohort.equals(read_mutations(maf.sample(frac=1, random_state=seed)))
    assert found(cohort, pd.Index(maf["Hugo_Symbol"].unique())) == expected
    assert set(cohort["gene"].values) == {row[1] for row in expected if row[2] != "silent"}
    kept = {dim: random.permutation(cohort[dim].values)[:6] for dim in ("patient", "gene")}
    inside = {row for row in expected if row[0] in kept["patient"] and row[1] in kept["gene"]}
    assert found(cohort.sel(kept).chunk(patient=5)) == inside


def test_a_large_cohort_keeps_them_on_disk_and_in_its_store(monkeypatch, tmp_path, no_compute):
    maf, expected = listed(0)
    small = read_mutations(maf)
    monkeypatch.setattr("distnet.formats.cohort.assembly.MAX_DENSE_BYTES", 0)
    monkeypatch.setattr("distnet.formats.cohort.assembly.MAX_HELD_VARIANTS", 0)
    monkeypatch.setattr("distnet.formats.cohort.assembly.sparse_rows_per_chunk", lambda _: 2)
    large = read_mutations(maf)
    assert large["variants"].chunks
    write_store(large, tmp_path / "store")
    assert open_store(tmp_path / "store").equals(small)
    with no_compute():
        table = variant_table(open_store(tmp_path / "store"), pd.Index(["G1", "G2"]))
    wanted = sorted(row for row in expected if row[1] in ("G1", "G2") and row[2] != "silent")
    assert list(table.compute().itertuples(index=False, name=None)) == wanted


def test_a_file_gives_as_much_as_it_has():
    maf, expected = listed(1)
    classes, pairs = read_mutations(maf.iloc[:, :3]), read_mutations(maf.iloc[:, :2])
    genes = pd.Index(maf["Hugo_Symbol"].unique())
    assert found(classes, genes) == {(*row[:3], 0, "") for row in expected}
    assert found(pairs) == {(*row[:2], "unknown", 0, "") for row in expected}
    assert "variants" not in pairs
    other = pairs.assign_coords(patient="X" + pairs["patient"])
    joined = xr.concat([classes, other], "patient", join="outer", data_vars="all")
    assert found(joined, genes) == found(classes, genes) | found(other, genes)


def test_variants_follow_a_choice_of_kinds_and_a_gene_table(tmp_path):
    maf, expected = listed(2)
    (tmp_path / "genes.tsv").write_text("symbol\tprev_symbol\nG2\tG1\n")
    cohort = read_mutations(
        read_mutations(maf), alterations="missense", gene_table=tmp_path / "genes.tsv"
    )
    wanted = {(row[0], "G2", *row[2:]) for row in expected if row[1] in ("G1", "G2")}
    assert found(cohort, pd.Index(["G2"])) == {r for r in wanted if r[2] in ("missense", "silent")}
