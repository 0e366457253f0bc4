"""Priors from peak files, and gold standards from priors and perturbations."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from distnet.api.inputs import announce
from distnet.api.tsv import check_table_destination, write_table
from distnet.compute.progress import note, quietly, stage
from distnet.errors import InputError
from distnet.formats.account import examples
from distnet.formats.files import forget_downloads
from distnet.formats.genome.annotation import read_start_sites
from distnet.formats.genome.peaks import read_manifest, read_named_peaks, read_peaks
from distnet.formats.genome.perturbations import read_perturbations
from distnet.formats.networks.edges import read_edges
from distnet.formats.overlap import require_overlap
from distnet.formats.read_options import TableOptions
from distnet.formats.source import Source
from distnet.grn.evaluation.candidates import edge_table
from distnet.grn.prior import bound_and_changed, pairs_near_peaks, require_pairs
from distnet.grn.prior_options import GoldStandardOptions, PriorOptions, TableOutputOptions
from distnet.options import documents, resolve
from distnet.store import address


@documents(PriorOptions, TableOptions, TableOutputOptions)
def build_prior(
    peaks: Source, annotation: Source, *, output: address.Address | None = None, **options: Any
) -> pd.DataFrame:
    """Pair each regulator with the genes that have a start site near one of its peaks.

    Parameters
    ----------
    peaks
        The manifest: a table with a regulator and the path of a BED or narrowPeak file in each row.
        Or one BED file, with the regulator of each peak in its fourth column.
    annotation
        GTF, GFF3, UCSC's refGene or refFlat, or a BED file of genes, of the peaks' assembly.
    output
        A file to write the pairs to.

    Returns
    -------
    pandas.DataFrame
        The columns regulator, target and distance: the bases from the start site to the nearest
        peak in the window, negative upstream. `attrs["counts"]` has the count after each filter.
    """
    method, reading, saving = resolve(options, PriorOptions, TableOptions, TableOutputOptions)
    _check_destination(output, ["regulator", "target", "distance"], saving)
    forget_downloads()
    with quietly(saving.quiet):
        named = read_named_peaks(peaks, reading, method.summits)
        listed = read_manifest(peaks, reading) if named is None else named
        regulators = set(listed["regulator"].unique())
        with stage("Reading the annotation", None):
            sites = read_start_sites(annotation, reading, method.gene_attribute, regulators)
        announce({"peaks": listed, "annotation": sites})
        prior = pairs_near_peaks(_peaks_of(listed, reading, method), sites, *method.reach)
        require_pairs(prior, sites)
        _show_counts(prior)
        remarks = {
            "Chromosomes with peaks and no genes": prior.attrs["unannotated_chromosomes"],
            "Regulators without a target": sorted(regulators - set(prior["regulator"].unique())),
            "Regulators that are not genes of the annotation": sorted(
                regulators - set(sites["gene"].unique())
            ),
        }
        for what, names in remarks.items():
            if names:
                note(f"{what} ({len(names):,}): {examples(names)}")
        _save(prior, output)
    return prior


@documents(GoldStandardOptions, TableOptions, TableOutputOptions)
def build_gold_standard(
    prior: Source, perturbations: Source, *, output: address.Address | None = None, **options: Any
) -> pd.DataFrame:
    """Keep the bound targets that change most when their regulator is perturbed.

    Parameters
    ----------
    prior
        Which regulator binds which target, as from `build_prior`.
    perturbations
        A table of regulator, gene, log fold change and p, with a row for every measured gene.
        A column `experiment` keeps several experiments on one regulator apart.
    output
        A file to write the pairs to.

    Returns
    -------
    pandas.DataFrame
        The columns regulator, target, log_fold_change and p. `attrs["counts"]` has the count after
        each filter.
    """
    groups = GoldStandardOptions, TableOptions, TableOutputOptions
    method, reading, saving = resolve(options, *groups)
    _check_destination(output, ["regulator", "target", "log_fold_change"], saving)
    with quietly(saving.quiet):
        bound, changes = (
            read_edges(prior, **vars(reading)),
            read_perturbations(perturbations, reading),
        )
        announce({"prior": bound, "perturbations": changes})
        for end in ("regulator", "target"):
            ours, theirs = f"the prior's {end}s", f"the {end}s of the perturbations"
            require_overlap(bound[end].values, ours, changes[end].unique(), theirs)
        gold = bound_and_changed(edge_table(bound), changes, method)
        if gold.empty:
            steps = "; ".join(f"{count:,} {what}" for what, count in gold.attrs["counts"].items())
            raise InputError(f"The gold standard is empty: {steps}. Raise top or max_p.")
        _show_counts(gold)
        _save(gold, output)
    return gold


def _peaks_of(
    listed: pd.DataFrame, reading: TableOptions, method: PriorOptions
) -> Iterator[tuple[str, pd.DataFrame]]:
    """One regulator at a time with all its peaks, from a list of peaks or of their files."""
    regulators = listed.groupby("regulator", observed=True)
    with stage("Placing peaks", regulators.ngroups) as advance:
        for regulator, own in regulators:
            if "path" in own:
                own = pd.concat([read_peaks(path, reading, method.summits) for path in own["path"]])
            yield regulator, own
            advance()


def _check_destination(
    output: address.Address | None, columns: list[str], saving: TableOutputOptions
) -> None:
    if output is not None:
        check_table_destination(address.absolute(output), columns, saving.overwrite)


def _show_counts(table: pd.DataFrame) -> None:
    for what, count in table.attrs["counts"].items():
        note(f"{count:>12,} {what}")


def _save(table: pd.DataFrame, output: address.Address | None) -> None:
    if output is not None:
        write_table(table, address.absolute(output))
        note(f"The pairs are in {output}")
