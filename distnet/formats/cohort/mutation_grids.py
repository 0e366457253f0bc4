"""Matrices of samples and genes."""

from dataclasses import replace
from typing import Any

import numpy as np

from distnet.formats.cohort.mutation_matrices import matrix_calls
from distnet.formats.cohort.mutation_tables import Reading, TableCalls
from distnet.formats.tables import Table


def read_grid(table: Table, source: Any, reading: Reading) -> TableCalls:
    found = matrix_calls(table, source, reading.known_genes, reading.options, None)
    if found is None:
        raise table.refusal("Name its columns with --patient-column and --gene-column.")
    calls, format, has_classes = found
    calls = replace(calls, kind=calls.kind & np.uint8(reading.kinds))
    return TableCalls([calls], table.finish(format), has_classes, is_matrix=True)
