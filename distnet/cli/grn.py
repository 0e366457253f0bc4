"""`distnet grn` and `distnet activities`."""

from typing import Annotated, Any

import typer

from distnet.cli.command import Output, command
from distnet.compute.run_options import RunOptions
from distnet.formats.read_options import ExpressionReadOptions
from distnet.grn.grn_options import ActivityOptions, GrnOptions

Expression = Annotated[str, typer.Argument(help="A matrix, single cells or a store.")]
SampleTable = Annotated[
    str | None, typer.Option(metavar="FILE", help="Columns about the samples, such as a batch.")
]


@command(GrnOptions, ExpressionReadOptions, RunOptions)
def grn(
    expression: Expression,
    regulators: Annotated[
        str,
        typer.Option(metavar="FILE", help="Candidate regulators, or a name from distnet fetch."),
    ],
    output: Output,
    targets: Annotated[
        str | None, typer.Option(metavar="FILE", help="Genes to explain, instead of all.")
    ] = None,
    prior: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Pairs of regulator and target, as from distnet prior."),
    ] = None,
    sample_table: SampleTable = None,
    **options: Any,
) -> None:
    """Infer who regulates each gene."""
    from distnet.api.grn import infer_grn

    lists: dict[str, Any] = {"targets": targets, "prior": prior, "sample_table": sample_table}
    infer_grn(expression, regulators, **lists, output=output, **options)


@command(ActivityOptions, ExpressionReadOptions, RunOptions)
def activities(
    expression: Expression,
    regulons: Annotated[
        str,
        typer.Option(
            "--regulons", "--prior", metavar="FILE", help="Regulators' targets, such as CollecTRI."
        ),
    ],
    output: Output,
    sample_table: SampleTable = None,
    compare: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The groups to compare.")
    ] = None,
    replicate: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The donor or animal: the test's unit.")
    ] = None,
    **options: Any,
) -> None:
    """Find which regulators changed, from their known targets."""
    from distnet.api.activities import find_activities

    design: dict[str, Any] = {"compare": compare, "replicate": replicate}
    find_activities(
        expression, regulons, sample_table=sample_table, output=output, **design, **options
    )
