"""The ninth column of GTF and GFF3, which says what transcript and gene a row belongs to."""

import re
import urllib.parse
from collections.abc import Collection, Iterable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distnet.errors import InputError
from distnet.formats.account import Account, shown
from distnet.formats.labels import match
from distnet.formats.tables import Rows, Table

KIND, ATTRIBUTES = 2, 8
_TRANSCRIPT = ["gene_id", "transcript_id", "chromosome", "strand"]
Features = Iterable[tuple[Rows, pd.DataFrame]]  # batches of rows, and where each row lies


def read_transcripts(
    table: Table, features: Features, attribute: str | None
) -> tuple[str, pd.DataFrame]:
    """The format, and where each transcript lies, with its gene_id and the name in `attribute`."""
    is_gff3 = match(table.sample(ATTRIBUTES), r"(^|;) *(ID|Parent)=").any()
    found = (
        _of_gff3(features, attribute) if is_gff3 else _of_gtf(features, attribute, table.account)
    )
    format, needed = ("GFF3", "a gene or a transcript") if is_gff3 else ("GTF", "a gene_id")
    if found.empty:
        raise InputError(f"{table.name} is laid out as {format}, but no row has {needed}.")
    return format, found


def _of_gtf(features: Features, name_attribute: str | None, account: Account) -> pd.DataFrame:
    """The extent of each transcript's rows, so that exons alone will do. A gene row counts too."""
    pieces = []
    for rows, places in features:
        text = rows.text(ATTRIBUTES)
        named = places.assign(
            gene_id=_attribute(text, "gene_id"),
            transcript_id=_attribute(text, "transcript_id"),
            name=_attribute(text, name_attribute or "gene_name"),
        )
        account.leave_out("rows without a gene_id", named["gene_id"].isna().sum())
        pieces.append(_extents(named[named["gene_id"].notna()]))
    return _extents(pd.concat(pieces))


def _of_gff3(features: Features, name_attribute: str | None) -> pd.DataFrame:
    """Each gene, and each transcript that is a child of one, under the gene's names."""
    pieces = []
    for rows, places in features:
        is_wanted = match(rows.text(KIND), r"(?i)(gene|gene_segment|RNA|transcript)$")
        text = rows.where(is_wanted).text(ATTRIBUTES)
        names = [name_attribute] if name_attribute else ["gene_name", "gene", "Name"]
        pieces.append(
            places[is_wanted]
            .reset_index(drop=True)
            .assign(
                own=_attribute(text, "ID"),
                parent=_attribute(text, "Parent"),
                gene_id=_attribute(text, "gene_id", "locus_tag", "geneID", "ID"),
                name=_attribute(text, *names),
            )
        )
    found = pd.concat(pieces, ignore_index=True)
    genes = found[~found["parent"].isin(found["own"].dropna())]
    parents = genes.dropna(subset="own").drop_duplicates("own").set_index("own")
    children = found[found["parent"].isin(parents.index)]
    inherited = children["parent"].map(parents["name"])
    children = children.assign(
        gene_id=children["parent"].map(parents["gene_id"]),
        name=inherited.fillna(children["name"]) if name_attribute else inherited,
    )
    both = pd.concat([genes, children], ignore_index=True).dropna(subset="gene_id")
    return both.assign(
        gene_id=both["gene_id"].str.replace(r"^[Gg]ene[:-]", "", regex=True),
        name=both["name"].map(urllib.parse.unquote, na_action="ignore"),
    )


def gene_names(
    transcripts: pd.DataFrame, attribute: str | None, regulators: Collection[str], account: Account
) -> pd.Series:
    ids = transcripts["gene_id"]
    names = transcripts.groupby("gene_id")["name"].transform("first")
    if attribute is not None:
        if names.isna().all():
            raise InputError(
                f"{account.source} has no attribute called {shown(attribute)}. Give "
                "--gene-attribute one that its ninth column holds, such as gene_id."
            )
        return names.fillna("")
    if names.isna().all():
        account.note("Genes are named by gene_id, since there is no gene_name.")
    elif ids[ids.isin(regulators)].nunique() > names[names.isin(regulators)].nunique():
        account.note("Genes are named by gene_id, as the regulators are (see --gene-attribute).")
        return ids
    return names.where(names.notna(), ids)


def _attribute(text: pa.Array, *keys: str) -> pd.Series:
    """The value of the first of these keys that a row has: `key "value"`, or `key=value`."""
    patterns = (rf'(?:^|;) *{re.escape(key)}(?: +"?|=)(?P<value>[^";]+)' for key in keys)
    found = (pc.struct_field(pc.extract_regex(text, pattern), "value") for pattern in patterns)
    return pc.coalesce(*found).to_pandas()


def _extents(features: pd.DataFrame) -> pd.DataFrame:
    grouped = features.groupby(_TRANSCRIPT, as_index=False, dropna=False, sort=False)
    return grouped.agg({"start": "min", "end": "max", "name": "first"})
