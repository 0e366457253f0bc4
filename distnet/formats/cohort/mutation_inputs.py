"""What only all the tables of one input show: doubtful rows, and the names of samples and genes."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples, shown
from distnet.formats.cohort import variants
from distnet.formats.cohort.calls import Calls, shared_codes
from distnet.formats.cohort.mutation_lists import FILTERED, PLACEHOLDER
from distnet.formats.cohort.mutation_tables import Reading, TableCalls
from distnet.formats.datasets import require_unmerged
from distnet.formats.labels import Coded, Names, as_arrow, as_names, file_labels, is_barcode, match
from distnet.formats.layouts import normalised
from distnet.formats.obeying import flag
from distnet.formats.words import may_need_rewriting, rewritings
from distnet.omics.alterations import Alteration

MOST_UNKNOWN = 0.1  # of the rows of the input, and of those of any one gene
FEWEST_OF_A_GENE = 3
MOST_SYMBOLS = 3  # of one Entrez gene; a number that more share is a placeholder
_ONE_EVENT = r"^[A-Za-z]+ ?\([\dXY]+[pq\d.]*[;,:]|^[\w.-]+::[\w.-]+$"  # t(8;21), or PML::RARA


def settled(tables: list[TableCalls], reading: Reading) -> list[TableCalls]:
    """Judge the tables together, so that it does not matter how rows are spread over files."""
    source = Account.of_several([table.account for table in tables]).source
    whole = TableCalls([], Account(source)).joined(tables)
    _require_rows(whole)
    _require_classes(whole, reading, tables[0].account)
    _name_after_files(tables)
    _tell_regions_apart(tables)
    lists = [table for table in tables if not table.is_matrix]
    if not reading.options.curated:
        known = reading.known_genes or set()
        tables[0].symbols = _symbols(whole.entrez, known)
        _rename_genes(lists, tables[0].symbols, known, tables[0].account)
    return tables


def _n_rows(account: Account) -> int:
    return sum(account.left_out.values()) + sum(account.kept.get(n, 0) for n in ("rows", "cells"))


def _require_rows(whole: TableCalls) -> None:
    account = whole.account
    n_unnamed = account.left_out.get("rows without a patient", 0)
    require_unmerged(n_unnamed, _n_rows(account), "patient", account.source)
    flags = [why.removeprefix(FILTERED) for why in account.left_out if why.startswith(FILTERED)]
    if flags and not account.kept.get("rows"):
        raise InputError(
            f"{account.source}: FILTER rejects every row. Add {flag('filter', ('PASS', *flags))} "
            f"with those to accept, or {flag('filter', 'all')}"
        )


def _require_classes(whole: TableCalls, reading: Reading, account: Account) -> None:
    source, small = whole.account.source, reading.kinds & Alteration.SMALL_VARIANT
    if not whole.has_classes and small and small != Alteration.SMALL_VARIANT:
        raise InputError(f"{source} gives no classes of variant for --alterations to choose by.")
    if not whole.unknown:
        return
    of_class, of_gene = Counter[str](), Counter[str]()
    for (cell, gene), count in sorted(whole.unknown.items()):
        of_gene[gene] += count
        for term in variants.terms_of(cell):
            if normalised(term) not in variants.vocabulary():
                of_class[term] += count
    counts = examples(f"{name} ({count:,})" for name, count in of_class.most_common())
    shares = {"its rows": of_gene.total() / _n_rows(whole.account)}
    n_known = dict(zip(*_calls_by_gene(whole.parts), strict=True))
    for gene, count in of_gene.items():
        if count >= FEWEST_OF_A_GENE:
            shares[f"those of {shown(gene)}"] = count / (count + n_known.get(gene, 0))
    doubtful = [(what, share) for what, share in shares.items() if share > MOST_UNKNOWN]
    if doubtful and not reading.options.variant_classes:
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
    filled = [table for table in tables if table.parts]
    lone = [table for table in filled if all(len(part.samples) == 1 for part in table.parts)]
    names = [{part.samples[0].as_py() for part in table.parts} for table in lone]
    shared = as_names(set().union(*names))
    is_shared = len(lone) == len(filled) > 2 and len(shared) == 1 and not is_barcode(shared)[0]
    unnamed = [
        table
        for table, own in zip(lone, names, strict=True)
        if len(own) == 1 and (is_shared or re.match(PLACEHOLDER, min(own)))
    ]
    renamed = file_labels([table.account.source for table in unnamed])
    for table, name in zip(unnamed, renamed, strict=True):
        table.account.note(f"Samples are named after their files: {examples(renamed, 3)}.")
        table.parts = [replace(p, samples=as_arrow([name])) for p in table.parts]


def _tell_regions_apart(tables: list[TableCalls]) -> None:
    """Where patients share a name of a sample, such as R1, each sample goes by its patient's."""
    pairs = {pair for table in tables for part in table.parts for pair in part.owners()}
    for table in tables if len(pairs) > len(dict(pairs)) else ():
        for at, part in enumerate(table.parts):
            if part.patients is not None:
                names = pc.if_else(pc.equal(part.patients, ""), part.samples, part.patients)
                table.parts[at] = replace(part, samples=names, patients=None)


def _calls_by_gene(parts: list[Calls]) -> tuple[Names, Array]:
    """The distinct genes, and the alterations in each."""
    genes, gene_at = shared_codes([part.genes for part in parts])
    n_calls = np.zeros(len(genes), int)
    for part, at in zip(parts, gene_at, strict=True):
        np.add.at(n_calls, at, np.bincount(part.gene[part.kind > 0], minlength=len(at)))
    return genes.to_numpy(zero_copy_only=False), n_calls


def _rename_genes(
    tables: list[TableCalls], symbols: dict[str, str], known: set[str], account: Account
) -> None:
    """A call for each gene that a cell names, and one symbol for each Entrez gene."""
    parts = [part for table in tables for part in table.parts]
    genes_of = {old: [new] for old, new in symbols.items() if not old.isdecimal()}
    if genes_of:
        pairs = examples(f"{old} as {new}" for old, (new,) in sorted(genes_of.items()))
        account.note(f"{len(genes_of):,} genes have two symbols for one Entrez number: {pairs}.")
    if may_need_rewriting(Coded.of([part.genes for part in parts]).words):
        names, n_calls = _calls_by_gene(parts)
        whole = {*known, *names[match(names, _ONE_EVENT)]}
        for name, own in rewritings(names, n_calls, account, "alterations", whole).items():
            genes_of[name] = [genes_of.get(gene, [gene])[0] for gene in own]
    changed = as_arrow(list(genes_of))

    def renamed(part: Calls) -> Calls:
        if not genes_of or not pc.is_in(part.genes, changed).true_count:
            return part
        genes, at = Coded(part.genes, part.gene).split(lambda name: genes_of.get(name, [name]))
        return replace(part.where(at), genes=genes.words, gene=genes.codes)

    for table in tables:
        table.parts = list(map(renamed, table.parts))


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
            from distnet.omics.driver_genes import listed_symbols  # slow, and seldom needed

            current = [symbol for symbol in own if symbol in listed_symbols()]
        if len(own) <= MOST_SYMBOLS and len(current) < 2:  # else they are different genes
            kept = (current or sorted(own, key=lambda symbol: symbol[0].isdigit()))[0]
            found |= {name: kept for name in (number, *own) if name != kept}
    return found
