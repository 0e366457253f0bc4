"""`distnet stratify` and `distnet assign`."""

from typing import Annotated, Any

import typer

from distnet.cli.command import Output, command
from distnet.compute.run_options import RunOptions
from distnet.formats.read_options import CohortReadOptions
from distnet.subtypes.describe.describe_options import DescribeOptions
from distnet.subtypes.stratify_options import AssignOptions, NetnmfOptions, StratifyOptions

Mutations = Annotated[str, typer.Argument(help="Mutations: a file, a study folder or a store.")]
Clinical = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Survival and other columns to compare the subtypes by."),
]


# The first group includes the second, whose heading its options then get.
@command(NetnmfOptions, StratifyOptions, DescribeOptions, CohortReadOptions, RunOptions)
def stratify(
    mutations: Mutations,
    output: Output,
    network: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Gene network: a file, a store or a name from `fetch`."),
    ] = None,
    k: Annotated[
        str | None,
        typer.Option("-k", metavar="LIST", help="Number of subtypes, or several to choose among."),
    ] = None,
    clinical: Clinical = None,
    **options: Any,
) -> None:
    """Find the subtypes of a cohort."""
    from distnet.api import subtypes
    from distnet.report.ahead import drawing_ahead

    with drawing_ahead("subtypes", options):
        subtypes.stratify(mutations, network, k, clinical=clinical, output=output, **options)


@command(AssignOptions, DescribeOptions, CohortReadOptions, RunOptions)
def assign(
    mutations: Mutations,
    model: Annotated[str, typer.Option(metavar="DIR", help="A result of stratify.")],
    output: Output,
    clinical: Clinical = None,
    **options: Any,
) -> None:
    """Place new patients in the subtypes of a saved model."""
    from distnet.api.subtypes import assign_subtypes
    from distnet.report.ahead import drawing_ahead

    with drawing_ahead("assignment", options):
        assign_subtypes(mutations, model, clinical=clinical, output=output, **options)
