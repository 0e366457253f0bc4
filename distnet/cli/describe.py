"""`distnet describe`."""

from typing import Annotated, Any

import typer

from distnet.cli.command import Output, command
from distnet.cli.subtypes import Clinical
from distnet.compute.run_options import RunOptions
from distnet.formats.read_options import CohortReadOptions, GroupReadOptions
from distnet.pathways.pathway_options import GroupOptions
from distnet.subtypes.describe.describe_options import DescribeOptions


@command(DescribeOptions, GroupOptions, GroupReadOptions, CohortReadOptions, RunOptions)
def describe(
    labels: Annotated[
        str, typer.Argument(help="A result of stratify or assign, or a table of patients' groups.")
    ],
    output: Output,
    mutations: Annotated[
        str | None, typer.Option(metavar="FILE", help="Mutations, for markers and burden.")
    ] = None,
    clinical: Clinical = None,
    network: Annotated[
        str | None, typer.Option(metavar="FILE", help="Gene network, for the subnetworks.")
    ] = None,
    **options: Any,
) -> None:
    """Describe subtypes, or any groups of patients, without fitting anything."""
    from distnet.api.describe import describe_subtypes
    from distnet.report.ahead import drawing_ahead

    with drawing_ahead("description", options):
        describe_subtypes(
            labels, mutations, clinical=clinical, network=network, output=output, **options
        )
