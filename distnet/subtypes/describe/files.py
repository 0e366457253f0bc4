"""The files that describe a result's subtypes."""

import pandas as pd
import xarray as xr

from distnet.subtypes.describe.describe_tables import table_of
from distnet.subtypes.describe.overview import overview
from distnet.subtypes.describe.subnetwork import as_graphml

FILES = {
    "association": "associations.tsv",
    "kaplan_meier": "kaplan_meier.tsv",
    "survival_test": "survival_tests.tsv",
    "pairwise": "survival_pairs.tsv",
    "cox": "cox.tsv",
    "driver_hazard": "driver_hazards.tsv",
    "comparison": "gene_comparison.tsv",
    "marker": "markers.tsv",
    "difference": "gene_differences.tsv",
    "cooccurrence": "cooccurrence.tsv",
    "subnetwork": "subnetwork_edges.tsv",
    "known": "known_classes.tsv",
    "agreement": "known_agreement.tsv",
}


def description_tables(result: xr.Dataset) -> dict[str, pd.DataFrame | str]:
    """Each file's content, by name."""
    tables = {file: table_of(result, name) for name, file in FILES.items() if name in result.dims}
    tables["subtype_summary.tsv"] = overview(result)
    if "kaplan_meier" in result.dims:
        for file in ("subtype_summary.tsv", FILES["kaplan_meier"]):
            tables[file]["time_unit"] = result["time"].attrs["units"] or "unknown"
    files: dict[str, pd.DataFrame | str] = {**tables}
    if "subnetwork" in result.dims:
        genes, edges = tables[FILES["marker"]], tables[FILES["subnetwork"]]
        files["subnetworks.graphml"] = as_graphml(genes, edges)
    return files
