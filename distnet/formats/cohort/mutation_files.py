"""Reading many files of mutations, and the pieces of a large one, as tasks."""

import contextlib
import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from distnet.errors import InputError
from distnet.formats.account import Account
from distnet.formats.cohort.mutation_inputs import settled
from distnet.formats.cohort.mutation_lists import read_list
from distnet.formats.cohort.mutation_matrices import read_grid
from distnet.formats.cohort.mutation_roles import list_layout
from distnet.formats.cohort.mutation_tables import Reading, TableCalls
from distnet.formats.files import files_in, is_web
from distnet.formats.layouts import listed_names
from distnet.formats.source import Source, is_folder, is_path
from distnet.formats.tables import EmptyTableError, Piece, open_table, pieces
from distnet.store import address

FILES_PER_TASK = 16


@dataclass(frozen=True)
class _Part:
    """A file or a piece of it. By its `stamp` a worker knows that it sees the same file."""

    url: str
    stamp: tuple[Any, ...]
    piece: Piece | None = None


def tables_in(source: Source) -> list[Source]:
    """A table itself, or the tables of mutations in a folder."""
    if not is_folder(source):
        return [source]
    names = files_in(folder := address.absolute(source))
    # GDC's downloads also hold a manifest and annotations, and ANNOVAR leaves its VCFs.
    mafs = [n for n in names if re.search(r"(?i)(\.maf(\.\w+)?|multianno\.(txt|csv))(\.gz)?$", n)]
    tables = [name for name in mafs or names if not re.search(r"(?i)\.(parcel|md5|idx)$", name)]
    if not tables:
        raise InputError(f"The folder {folder} holds no files of mutations.")
    return [f"{folder}/{name}" for name in tables]


def read_tables(tables: list[Source], reading: Reading) -> list[TableCalls]:
    """The calls of each table. What no task could read is read here, which names any error."""
    reading = replace(reading, is_one_of_several=len(tables) > 1)
    parts = [_parts_of(table) for table in tables]
    results = iter(_read_as_tasks([part for own in parts for part in own], reading))
    found = []
    for table, own in zip(tables, parts, strict=True):
        read = [calls for calls in itertools.islice(results, len(own)) if calls is not None]
        whole, *others = read if own and len(read) == len(own) else [read_calls(table, reading)]
        found.append(whole.joined(others))
    return settled(found, reading)


def read_calls(source: Source, reading: Reading, piece: Piece | None = None) -> TableCalls:
    """Read a list, a piece of a list, or a matrix. Among several files, one may have no rows."""
    try:
        names = list(listed_names("mutation_matrices"))
        table = open_table(source, reading.options, kind="mutations", names=names)
        if (layout := list_layout(table, reading)) is not None:
            return read_list(table, layout, reading, piece)
        if piece is not None:
            raise InputError(f"{table.name} is a matrix, and is read whole.")
        return read_grid(table, source, reading)
    except EmptyTableError:
        if not reading.is_one_of_several:
            raise
        return TableCalls([], Account(str(source), left_out={"files without rows": 1}))


def _stamp(url: str) -> tuple[Any, ...]:
    details = address.filesystem(url).info(url)
    return details["size"], int(details.get("mtime", 0))


def _parts_of(table: Source) -> list[_Part]:
    if not is_path(table) or is_web(str(table)):
        return []
    url = address.absolute(table)
    if not address.exists(url):
        return []
    stamp = _stamp(url)
    return [_Part(url, stamp, piece) for piece in pieces.pieces_of(url, stamp[0]) or [None]]  # type: ignore[list-item]


def _read_as_tasks(parts: list[_Part], reading: Reading) -> list[TableCalls | None]:
    # A task is some small files, or one that may be as large as a piece once it is uncompressed.
    loads = [max(1 / FILES_PER_TASK, 16 * part.stamp[0] / pieces.PIECE_BYTES) for part in parts]
    batches = defaultdict(list)
    for part, start in zip(parts, itertools.accumulate(loads, initial=0.0), strict=False):
        batches[int(start)].append(part)
    if len(batches) < 2:
        return [None] * len(parts)
    import dask  # slow to import

    from distnet.scheduler import compute

    shared, *own = (dask.delayed(item, traverse=False) for item in (reading, *batches.values()))
    tasks = [dask.delayed(_read_batch)(batch, shared) for batch in own]
    return [calls for batch in compute(*tasks) for calls in batch]


def _read_batch(parts: list[_Part], reading: Reading) -> list[TableCalls | None]:
    """None for a file that this worker does not see, and for a piece that is not whole rows."""
    found: list[TableCalls | None] = [None] * len(parts)
    for index, part in enumerate(parts):
        with contextlib.suppress(InputError, OSError, UnicodeDecodeError):
            if _stamp(part.url) == part.stamp:
                found[index] = read_calls(part.url, reading, part.piece)
    return found
