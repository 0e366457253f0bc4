"""`distnet pathways`."""

from typing import Annotated, Any

import typer

from distnet.cli.command import Output, command
from distnet.compute.run_options import RunOptions
from distnet.formats.read_options import PathwayReadOptions
from distnet.pathways.pathway_options import GroupOptions, PathwayOptions


@command(PathwayOptions, GroupOptions, PathwayReadOptions, RunOptions)
def pathways(
    mutations: Annotated[str, typer.Argument(help="Mutations: a file, a study folder or a store.")],
    groups: Annotated[
        str,
        typer.Option(
            metavar="FILE",
            help="Each patient's group: a table (see --group-column), or a result of stratify.",
        ),
    ],
    network: Annotated[
        str, typer.Option(metavar="FILE", help="Gene network, or a name from `distnet fetch`.")
    ],
    gene_sets: Annotated[
        str,
        typer.Option(
            metavar="FILE", help="Gene sets, such as a GMT file, or a name from `distnet fetch`."
        ),
    ],
    output: Output,
    genes: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Genes to analyse, instead of all in a set or the network."
        ),
    ] = None,
    **options: Any,
) -> None:
    """Find the pathways that set each group of patients apart."""
    from distnet.api.pathways import find_pathways
    from distnet.report.ahead import drawing_ahead

    with drawing_ahead("pathways", options):
        find_pathways(mutations, groups, network, gene_sets, genes=genes, output=output, **options)
