"""What a report is made of. All of it is plain text, which the page escapes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The module whose `build(result) -> Report` describes each kind of result.
BUILDERS = {
    "activities": "distnet.report.networks.activities",
    "grn": "distnet.report.networks.report",
    "evaluation": "distnet.report.evaluation.report",
    "subtypes": "distnet.report.subtypes.report",
    "assignment": "distnet.report.subtypes.report",
    "description": "distnet.report.subtypes.report",
    "pathways": "distnet.report.pathways.report",
}
Format = str | Callable[[float], str]


@dataclass(frozen=True)
class Picture:
    """A figure, with a caption that says how to read it. Another process may `draw` it."""

    draw: Callable[[], "Figure"]
    caption: str


@dataclass(frozen=True)
class Table:
    """A short table. `formats` maps a column to a function, or a specification such as ".0%"."""

    frame: pd.DataFrame
    caption: str = ""
    formats: Mapping[str, Format] = field(default_factory=dict)
    is_folded: bool = False  # only the caption shows until the reader opens it


Block = str | Picture | Table  # a string is a paragraph


@dataclass(frozen=True)
class Section:
    """One question and its answer. A section with no blocks is not shown."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Report:
    """What is particular to one analysis. The page adds the notes, inputs and parameters."""

    title: str
    sections: Sequence[Section]
    methods: str
    references: Sequence[str]
    finding: str | None = None  # the opening; by default the result's first note
    # What must be read with the finding. With these, the result's notes move below the sections.
    cautions: Sequence[str] | None = None
