"""What only all the tables of one input show: doubtful rows, and the names of samples and genes."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.data.alterations import Alteration
from distnet.errors import InputError
from distnet.formats.account import Account, examples, shown
from distnet.formats.cohort import variants
from distnet.formats.cohort.calls import Calls, shared_codes
from distnet.formats.cohort.mutation_roles import PLACEHOLDER
from distnet.formats.cohort.mutation_tables import Reading, TableCalls, are_human_genes
from distnet.formats.labels import Coded, as_arrow, as_names, file_labels, is_barcode, match
from distnet.formats.layouts import normalised
from distnet.formats.obeying import flag
from distnet.formats.words import may_need_rewriting, rewritings
from distnet.options import by_file

MOST_UNKNOWN = 0.1  # of the rows of the input, and of those of any one gene
FEWEST_OF_A_GENE = 3
MOST_SYMBOLS = 3  # of one Entrez gene; a number that more share is a placeholder
_ONE_EVENT = r"^[A-Za-z]+ ?\([\dXY]+[pq\d.]*[;,:]|^[\w.-]+::[\w.-]+$"  # t(8;21), or PML::RARA


def settled(tables: list[TableCalls], reading: Reading) -> list[TableCalls]:
    """Judge the tables together, so that it does not matter how rows are spread over files."""
    whole = TableCalls([], Account.of_several([table.account for table in tables]))
    for table in tables:
        whole.add(table)
    _require_rows(whole)
    _require_classes(whole, reading, tables[0].account)
    _name_after_files(tables)
    _tell_regions_apart(tables)
    lists = [table for table in tables if not table.is_matrix]
    _rename_genes(lists, whole.entrez, reading, tables[0].account)
    return tables


def _n_rows(account: Account) -> int:
    return sum(account.left_out.values()) + sum(account.kept.get(n, 0) for n in ("rows", "cells"))


def _require_rows(whole: TableCalls) -> None:
    account = whole.account
    if 3 * account.left_out.get("rows without a patient", 0) > _n_rows(account) + 1:
        raise InputError(
            f"Over a third of the rows of {account.source} name no patient, as when a spreadsheet "
            "has merged cells. Write the patient in every row."
        )
    if whole.flags and not account.kept.get("rows"):
        raise InputError(
            f"{account.source}: FILTER rejects every row, for {examples(sorted(whole.flags))}. "
            f"Add {flag('filter', ('PASS', *sorted(whole.flags)[:5]))} with those to accept, or "
            f"{flag('filter', 'all')}"
        )


def _require_classes(whole: TableCalls, reading: Reading, account: Account) -> None:
    source, small = whole.account.source, reading.kinds & Alteration.SMALL_VARIANT
    if not whole.has_classes and small and small != Alteration.SMALL_VARIANT:
        raise InputError(f"{source} gives no classes of variant for --alterations to choose by.")
    wanted = [value for _, value in by_file(reading.options.variant_classes)]
    lists = {normalised(name) for name in variants.Class.__members__}
    possible = {"all", "default", "blank", *lists, *variants.vocabulary(), *whole.terms}
    if strange := [name for name in wanted if normalised(name) not in possible]:
        raise InputError(
            f"--variant-classes names {examples(strange)}, which is no class of {source}."
        )
    if not whole.unknown:
        return
    of_class, of_gene = Counter[str](), Counter[str]()
    for (cell, gene), count in sorted(whole.unknown.items()):
        of_gene[gene] += count
        for term in variants.terms_of(cell) or ["blank"]:
            if normalised(term) not in variants.vocabulary():
                of_class[term] += count
    counts = examples(f"{name} ({count:,})" for name, count in of_class.most_common())
    shares = {"its rows": of_gene.total() / _n_rows(whole.account)}
    genes, n_calls, _ = _calls_by_gene(whole.parts)
    n_known = dict(zip(genes.to_pylist(), n_calls, strict=True))
    for gene, count in of_gene.items():
        if count >= FEWEST_OF_A_GENE:
            shares[f"those of {shown(gene)}"] = count / (count + n_known.get(gene, 0))
    doubtful = [(what, share) for what, share in shares.items() if share > MOST_UNKNOWN]
    if doubtful and not wanted:
        is_typable = len(of_class) <= 10 and all(shown(name) == name for name in of_class)
        everything = ("default", *of_class) if is_typable else "all"
        raise InputError(
            f"{source}: {doubtful[0][1]:.0%} of {doubtful[0][0]} have unknown classes: "
            f"{counts}. Add {flag('variant_classes', everything)} to count them as "
            f"mutations, or {flag('variant_classes', 'default')} to leave them out."
        )
    account.note(f"Unknown classes: {counts}. --variant-classes default,CLASS keeps one.")


def _name_after_files(tables: list[TableCalls]) -> None:
    """Name a sample after its file where a pipeline left a placeholder, or one name in all."""
    names = [_only_sample(table) for table in tables]
    placeholders = {name for name in names if name is not None and re.match(PLACEHOLDER, name)}
    filled = [name for name, table in zip(names, tables, strict=True) if table.parts]
    is_shared = len(filled) > 2 and len(set(filled)) == 1 and filled[0]
    if is_shared and not is_barcode(as_names([filled[0] or ""]))[0]:
        placeholders.add(filled[0] or "")
    unnamed = [table for table, name in zip(tables, names, strict=True) if name in placeholders]
    renamed = file_labels([table.account.source for table in unnamed]) if unnamed else []
    for table, name in zip(unnamed, renamed, strict=True):
        table.account.note(f"Samples are named after their files: {examples(renamed, 3)}.")
        table.parts = [replace(part, samples=as_arrow([name])) for part in table.parts]


def _only_sample(table: TableCalls) -> str | None:
    if any(len(part.samples) != 1 for part in table.parts):
        return None
    names = pa.chunked_array([part.samples for part in table.parts], pa.string()).unique()
    return names[0].as_py() if len(names) == 1 else None


def _tell_regions_apart(tables: list[TableCalls]) -> None:
    """Where patients share a name of a sample, such as R1, each sample goes by its patient's."""
    parts = [part for table in tables for part in table.parts if part.patients is not None]
    if not parts:
        return
    pairs = pa.concat_tables(pa.table({"sample": p.samples, "patient": p.patients}) for p in parts)
    pairs = pairs.filter(pc.field("patient") != "").group_by(["sample", "patient"]).aggregate([])
    if len(pairs) == len(pc.unique(pairs["sample"])):
        return

    def renamed(part: Calls) -> Calls:
        if part.patients is None:
            return part
        names = pc.if_else(pc.equal(part.patients, ""), part.samples, part.patients)
        return replace(part, samples=names, patients=None)

    for table in tables:
        table.parts = list(map(renamed, table.parts))


def _calls_by_gene(parts: list[Calls]) -> tuple[pa.Array, Array, list[Array]]:
    """The distinct genes, the alterations in each, and where each part's genes are among them."""
    genes, gene_at = shared_codes([as_arrow([]), *(part.genes for part in parts)])
    n_calls = np.zeros(len(genes), int)
    for part, at in zip(parts, gene_at[1:], strict=True):
        np.add.at(n_calls, at, np.bincount(part.gene[part.kind > 0], minlength=len(at)))
    return genes, n_calls, gene_at[1:]


def _rename_genes(
    tables: list[TableCalls], entrez: set[tuple[str, str]], reading: Reading, account: Account
) -> None:
    """A call for each gene that a cell names, and one symbol for each Entrez gene."""
    parts = [part for table in tables for part in table.parts]
    known = reading.known_genes or set()
    symbols = {} if reading.options.curated else _symbols(entrez, known)
    genes_of = {old: [new] for old, new in symbols.items() if not old.isdecimal()}
    if genes_of:
        pairs = examples(f"{old} as {new}" for old, (new,) in sorted(genes_of.items()))
        account.note(f"{len(genes_of):,} genes have two symbols for one Entrez number: {pairs}.")
    names, _ = shared_codes([as_arrow([]), *(part.genes for part in parts)])
    if may_need_rewriting(names) and not reading.options.curated:
        names, n_calls, _ = _calls_by_gene(parts)
        cells = names.to_numpy(zero_copy_only=False)
        whole = {*known, *cells[match(names, _ONE_EVENT)]}
        for name, own in rewritings(cells, n_calls, account, "alterations", whole).items():
            genes_of[name] = [genes_of.get(gene, [gene])[0] for gene in own]
    changed = as_arrow(list(genes_of))

    def renamed(part: Calls) -> Calls:
        if not genes_of or not pc.is_in(part.genes, changed).true_count:
            return part
        genes, at = Coded(part.genes, part.gene).split(lambda name: genes_of.get(name, [name]))
        return replace(part.where(at), genes=genes.words, gene=genes.codes)

    for table in tables:
        table.parts, table.symbols = list(map(renamed, table.parts)), symbols


def _symbols(entrez: set[tuple[str, str]], known: set[str]) -> dict[str, str]:
    """The one symbol of each Entrez number, and of each other symbol that has only that number."""
    pairs = {
        (symbol, number.removesuffix(".0"))
        for symbol, number in entrez
        if re.fullmatch(r"[1-9]\d*(\.0)?", number)
        and re.fullmatch(r"(?!Unknown|NA$)[A-Za-z\d][A-Za-z\d.@-]*", symbol)
    }
    n_numbers, of_number = Counter(symbol for symbol, _ in pairs), defaultdict(list)
    for symbol, number in sorted(pairs):
        if n_numbers[symbol] == 1:
            of_number[number].append(symbol)
    found: dict[str, str] = {}
    for number, own in of_number.items():
        current = [symbol for symbol in own if symbol in known]
        if len(own) > 1 and not current:
            current = list(as_names(own)[are_human_genes(own)])
        if len(own) <= MOST_SYMBOLS and len(current) < 2:  # else they are different genes
            kept = (current or sorted(own, key=lambda symbol: symbol[0].isdigit()))[0]
            found |= {name: kept for name in (number, *own) if name != kept}
    return found
