"""The tables of a pathway result."""

import numpy as np
import pandas as pd
import xarray as xr

from distnet.pathways.additions import grown, positions
from distnet.pathways.comparison import PAIR
from distnet.pathways.gene_sets import member_matrix
from distnet.scheduler import loaded

# Results of release 0.1.0 lack the last three.
_DESCRIBING = ("driving_genes", "same_as", "leading_gene", "holds_without_leading_gene")


def pathway_tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    """Each table, by the name of its file."""
    result = in_memory(result)
    tables = {
        "pathways.tsv": ranked_pathways(result),
        "added_genes.tsv": added_genes(result),
        "top_pathway_genes.tsv": pathway_genes(result, top=result.attrs["parameters"]["top"]),
        "objective.tsv": objective(result),
    }
    if "cohort_score" in result:
        tables["cohort_pathways.tsv"] = cohort_pathways(result)
    return tables


def in_memory(result: xr.Dataset) -> xr.Dataset:
    """The result with all but its matrices of genes and sets loaded."""
    return result.assign(loaded(result.drop_vars(["membership", "member"], errors="ignore")))


def ranked_pathways(
    result: xr.Dataset, group: str | None = None, top: int | None = None
) -> pd.DataFrame:
    """The sets of each group, or of one, best first."""
    result = result if group is None else result.sel(group=[group])
    rank = result["rank"].transpose(*PAIR).to_numpy()
    order = np.argsort(rank, axis=1)[:, :top]
    row, column = np.repeat(np.arange(len(order)), order.shape[1]), order.ravel()

    def of_pairs(*names: str) -> dict[str, np.ndarray]:
        present = (name for name in names if name in result)
        return {name: result[name].transpose(*PAIR).to_numpy()[row, column] for name in present}

    added_to = positions(result)[0]
    table = pd.DataFrame(
        {
            "group": result["group"].to_numpy()[row],
            "pathway": result["gene_set"].to_numpy()[column],
            **of_pairs("rank", "score", "z", "p", "q", "observed", "expected"),
            "patients": result["patients"].to_numpy()[row],
            "genes": result["genes"].to_numpy()[column],
            "added_genes": np.bincount(added_to[added_to >= 0], minlength=rank.shape[1])[column],
            "listed_genes": result["listed_genes"].to_numpy()[column],
            **of_pairs(*_DESCRIBING),
        }
    )
    if "holds_without_leading_gene" in table:  # with one group, nothing was compared
        holds = table["holds_without_leading_gene"].astype("boolean")
        table["holds_without_leading_gene"] = holds.mask(table["z"].isna())
    return table


def cohort_pathways(result: xr.Dataset) -> pd.DataFrame:
    """The sets that drive all groups together, best first."""
    names = ("rank", "score", "driving_genes", "same_as")
    table = pd.DataFrame(
        {"pathway": result["gene_set"], **{name: result[f"cohort_{name}"] for name in names}}
    )
    return table.sort_values("rank", ignore_index=True)


def distinct(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that repeat no better one, each with the number of its `repeats`."""
    if "same_as" not in table:
        return table.assign(repeats=0)
    keys = [name for name in ("group",) if name in table]
    counts = table.groupby([*keys, "same_as"]).size().rename("repeats")
    shown = table[table["same_as"] == ""].join(counts, on=[*keys, "pathway"])
    return shown.assign(repeats=shown["repeats"].fillna(0).astype(int))


def added_genes(result: xr.Dataset) -> pd.DataFrame:
    """The genes added to each set, with their support in the mutations and in the network."""
    names = ("gene", "weight", "group", "frequency", "p", "links", "link_p", "neighbours")
    return pd.DataFrame(
        {"pathway": result["added_set"], **{name: result[f"added_{name}"] for name in names}}
    )


def pathway_genes(result: xr.Dataset, group: str | None = None, top: int = 20) -> pd.DataFrame:
    """Every gene of the groups' best sets, with the share of patients in whom it is altered."""
    result = result if group is None else result.sel(group=[group])
    rank = result["rank"].transpose(*PAIR).to_numpy()
    groups, sets = np.nonzero(rank <= top)
    entries = grown(member_matrix(result), result)[sets].tocoo()
    row, gene_set, gene = groups[entries.row], sets[entries.row], entries.col
    frequency = result["frequency"].transpose("group", "gene").to_numpy()[row, gene]
    table = pd.DataFrame(
        {
            "group": result["group"].to_numpy()[row],
            "pathway": result["gene_set"].to_numpy()[gene_set],
            "rank": rank[row, gene_set],
            "gene": result["gene"].to_numpy()[gene],
            "frequency": frequency,
            "added": entries.data == 2,
        }
    )
    order = np.lexsort((gene, entries.data, -frequency, rank[row, gene_set], row))
    return table.iloc[order].reset_index(drop=True)


def objective(result: xr.Dataset) -> pd.DataFrame:
    """The objective and its terms after each iteration."""
    terms = result["objective"].to_pandas()
    return pd.concat([terms.sum(axis=1).rename("objective"), terms], axis=1).reset_index()
