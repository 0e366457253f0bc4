"""Panels: who was assayed on which, and the genes on each, whether or not a file lists them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.cohort.study import fields_of, listed
from distnet.formats.datasets import computed
from distnet.formats.files import files_in
from distnet.formats.gene_table import in_symbols
from distnet.formats.labels import Names, as_index, as_names, match, patient_of
from distnet.formats.layouts import is_word, match_layout
from distnet.formats.networks.names import read_names
from distnet.formats.read_options import ReadOptions, TableOptions
from distnet.formats.source import is_folder
from distnet.formats.tables import open_table
from distnet.omics.coverage import PANELS, TABLES, WHOLE_EXOME, indicator, panel_names
from distnet.store import address

# A gene that a panel does not list is on it under another name if so many of its patients have it
# altered. Fewer may be stray calls.
MIN_UNLISTED_CARRIERS = 3
_IDENTIFIER = r"^(ENS[A-Z]*G)?\d+(\.\d+)?$"


@dataclass
class Panels:
    """The genes of each panel, and the panel of each sample."""

    genes: dict[str, Collection[str]] = field(default_factory=dict)
    of_sample: dict[str, str] = field(default_factory=dict)

    def read(self, url: str, options: ReadOptions | None = None) -> None:
        """Add cBioPortal's definition or a table of panels; with `options`, a plain list too."""
        if {"stable_id", "gene_list"} <= (fields := fields_of(url)).keys():
            self.genes[fields["stable_id"]] = listed(fields["gene_list"])
            return
        table = (
            None if fields.get("data_filename") else open_table(url, TableOptions(), kind="panels")
        )
        if table and (layout := match_layout(table, "panels")):
            rows = pd.DataFrame(
                dict(zip(layout.columns, table.whole(layout.columns.values()), strict=True))
            )
            if "included" in rows:
                rows = rows[~is_word(rows["included"].to_numpy(object), "not_in_panel")]
            if "sample" in rows:
                self.of_sample |= dict(zip(rows["sample"], rows["panel"], strict=True))
            else:
                self.genes |= {str(name): set(own) for name, own in rows.groupby("panel")["gene"]}
        elif options:
            name = re.sub(
                r"(?i)^.*/((data_)?gene_panel_)?|(\.(txt|[ct]sv|xlsx|list|gz))+$", "", url
            )
            own = {n: getattr(options, n) for n in ("gene_column", "keep_rows", "drop_columns")}
            self.genes[name] = list(read_names(url, **own)["gene"].values)


def given_panels(options: ReadOptions) -> Panels:
    """What the files and folders of `--panel` say."""
    panels = Panels()
    for url in map(address.absolute, options.obey("panel") or ()):
        for file in [f"{url}/{name}" for name in files_in(url)] if is_folder(url) else [url]:
            panels.read(file, options)
    return panels


def named_by_patient(n_patients: int, patient: Array, names: Names) -> Names:
    """Each patient's panel, from those of its samples. Several are united, as A+B."""
    pairs = pd.DataFrame({"patient": patient, "name": pd.Series(names, dtype=object)})
    pairs = pairs[pairs["patient"] >= 0].drop_duplicates()
    found = np.full(n_patients, "", object)
    found[pairs["patient"]] = pairs["name"]
    several = pairs[pairs["patient"].duplicated(keep=False)].groupby("patient")["name"]
    for row, own in several:
        found[row] = "+".join(sorted(own)) if all(own) else ""
    return found


def sample_panels(samples: Names, panel_of: Mapping[str, str]) -> Names:
    """By the sample's own name, or by the patient in its barcode."""
    names = as_names(map(panel_of.get, samples, (panel_of.get(p, "") for p in patient_of(samples))))
    return np.where(is_word(names, "no_panel"), WHOLE_EXOME, names)


def with_panels(
    cohort: xr.Dataset,
    found: Mapping[str, Collection[str]],
    given: Panels,
    options: ReadOptions,
    symbols: Mapping[str, str],
) -> xr.Dataset:
    """The cohort with a row of `assayed` for each panel and table that its patients name.

    A panel has the genes that are listed for it, by `--panel` or else in what was `found` with the
    cohort, and those that its patients' alterations show. Rows that the cohort has are kept.
    `symbols` are the cohort's for other names of its genes.
    """
    cohort, definitions = _with_given(cohort, given)
    about = {key: computed(cohort[key], cohort) for key in (*PANELS, *TABLES) if key in cohort}
    # Dask could not join a store's lazy names to those of a cohort from files.
    cohort = cohort.assign({key: cohort[key].copy(data=own) for key, own in about.items()})
    names = panel_names(about)
    used = pd.Index(
        sorted({name for own in names.values() for name in set(own)} - {""}), dtype=object
    )
    if not len(used):
        return cohort
    account, old = Account(**cohort.attrs["account"]), _rows(cohort)
    lists = {
        name: _in_own_names(genes, cohort.indexes["gene"], options, symbols)
        for name, genes in {**found, **definitions}.items()
        if any(name in (own, *own.split("+")) for own in used)
    }
    genes = as_index(as_names(sorted({*cohort.indexes["gene"]}.union(*lists.values()))))
    cohort = cohort.drop_dims("panel_name", errors="ignore")
    cohort = cohort.reindex(gene=genes, fill_value=np.uint8(0))
    assayed, inferred = (
        rows.reindex(used, columns=genes, fill_value=False).to_numpy(bool, copy=True)
        for rows in old
    )
    is_exome = np.array([WHOLE_EXOME in name for name in used])
    parts = [[name] if name in lists else name.split("+") for name in used]
    is_new = ~is_exome & (~assayed.any(axis=1) | [bool(lists.keys() & own) for own in parts])
    is_defined = np.array([all(map(lists.get, own)) for own in parts])
    if is_new.any():
        n_carriers = _carriers(cohort, names, used)
        for row in np.flatnonzero(is_new):
            is_listed = genes.isin(set().union(*(lists.get(part, ()) for part in parts[row])))
            is_seen = n_carriers[row] >= (MIN_UNLISTED_CARRIERS if is_defined[row] else 1)
            assayed[row], inferred[row] = is_listed | is_seen, is_seen & ~is_listed
        _account_for_inference(
            used[is_new & ~is_defined], genes[inferred[is_new & is_defined].any(0)], account
        )
    assayed[is_exome] = True
    account.keep("genes", len(genes))
    return with_rows(cohort, used, assayed=assayed, inferred=inferred).assign_attrs(
        account=account.as_dict()
    )


def with_rows(cohort: xr.Dataset, panels: pd.Index, assayed: Array, inferred: Array) -> xr.Dataset:
    """The rows are lazy, since `xr.concat` repeats them for every patient."""
    from distnet.store.sparse import dense_view, sparse_blocks  # Dask is slow to import

    rows = {"assayed": assayed} | ({"inferred": inferred} if inferred.any() else {})
    lazy = {
        name: (("panel_name", "gene"), dense_view(sparse_blocks(own))) for name, own in rows.items()
    }
    return cohort.assign(lazy).assign_coords(panel_name=panels)


def _with_given(cohort: xr.Dataset, given: Panels) -> tuple[xr.Dataset, dict[str, Collection[str]]]:
    """A lone list of genes needs no name: it is everyone's panel, or the cohort's only one."""
    if not given.genes:
        return cohort, {}
    keys = [key for key in PANELS if key in cohort]
    used = {name for key in keys for name in set(computed(cohort[key], cohort))} - {"", WHOLE_EXOME}
    by_case = {part.lower(): part for name in used for part in (name, *name.split("+"))}
    own = {by_case[n.lower()]: genes for n, genes in given.genes.items() if n.lower() in by_case}
    if own:
        return cohort, own
    if len(given.genes) > 1 or len(used) > 1:
        raise InputError(
            f"--panel defines {examples(given.genes)}, but the cohort "
            + (f"names the panels {examples(sorted(used))}. " if used else "names no panels. ")
            + "Name each file after its panel, or add a table of sample and panel."
        )
    ((name, genes),) = given.genes.items()
    if used:
        return cohort, {used.pop(): genes}
    everyone = "patient", np.full(cohort.sizes["patient"], name, object)
    if "copy_number_table" in cohort:  # which says itself what it measured
        is_measured = computed(cohort["copy_number_table"], cohort) != ""
        names = np.where(is_measured, WHOLE_EXOME, everyone[1]).astype(object)
        cohort = cohort.assign(copy_number_panel=("patient", names))
    return cohort.assign(panel=everyone), {name: genes}


def _rows(cohort: xr.Dataset) -> list[pd.DataFrame]:
    return [
        pd.DataFrame(
            computed(cohort[n], cohort), cohort.indexes["panel_name"], cohort.indexes["gene"]
        )
        if n in cohort
        else pd.DataFrame()
        for n in ("assayed", "inferred")
    ]


def _in_own_names(
    genes: Collection[str], own: pd.Index, options: ReadOptions, symbols: Mapping[str, str]
) -> set[str]:
    """Empty if most are numbers where the cohort has symbols, or the reverse."""
    names = in_symbols([symbols.get(gene, gene) for gene in genes if gene], options)
    by_case = {name.lower(): name for name in own}
    names = as_names(name if name in own else by_case.get(name.lower(), name) for name in names)
    is_like = match(names, _IDENTIFIER) == (match(own.to_numpy(object), _IDENTIFIER).mean() > 0.5)
    is_like |= as_index(names).isin(own)
    return set(names[is_like]) if 2 * is_like.sum() > len(names) else set()


def _carriers(cohort: xr.Dataset, names: Mapping[str, Names], panels: pd.Index) -> Array:
    """(panel, gene): the patients with an alteration that the panel found."""
    from distnet.omics.mutations import altered, sums  # Dask is slow to import

    counts = [
        sums(altered(cohort, kinds=kinds), indicator(panels.get_indexer(names[key]), len(panels)))
        for key, kinds in PANELS.items()
        if key in names
    ]
    if not counts:
        return np.zeros((len(panels), cohort.sizes["gene"]))
    return computed(xr.DataArray(sum(counts)), cohort)


def _account_for_inference(undefined: pd.Index, unlisted: pd.Index, account: Account) -> None:
    if len(undefined):
        account.note(
            f"No file lists the genes of {examples(undefined)} in the cohort's names. A gene "
            "counts as assayed on such a panel only if one of its patients has it altered. --panel "
            "FILE defines panels, and --gene-table translates their names."
        )
    if len(unlisted):
        account.note(
            f"{len(unlisted):,} genes count as assayed on panels that do not list them, since "
            f"those found them altered: {examples(unlisted)}. --gene-table translates old symbols."
        )
