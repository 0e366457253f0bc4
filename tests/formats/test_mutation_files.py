"""Many files, and the pieces of a large one, give what one pass over the rows gives."""

import csv
import io

import pytest

from distnet.errors import InputError
from distnet.formats.cohort import mutation_files, mutation_lists
from distnet.formats.cohort.mutations import read_mutations
from distnet.formats.tables import pieces

HEADER = ["patient", "gene", "effect", "remark"]
ROWS = [
    [f"P{i % 17}", f"G{i % 11}", ("ITD", "Silent", "Intron", "ITD")[i % 4], "é"] for i in range(90)
]


def as_text(rows, **style):
    csv.writer(text := io.StringIO(), **style).writerows([HEADER, *rows])
    return text.getvalue()


@pytest.fixture
def reads(monkeypatch):
    """Makes pieces small. For each read, whether it was of a piece."""
    seen, read = [], mutation_files.read_calls

    def recorded(source, reading, piece=None):
        seen.append(piece is not None)
        return read(source, reading, piece)

    monkeypatch.setattr(mutation_files, "read_calls", recorded)
    return lambda: monkeypatch.setattr(pieces, "PIECE_BYTES", 500) or seen.clear() or seen


@pytest.mark.parametrize(
    ("text", "is_split"),
    [
        ("\ufeff# A remark\n" + as_text(ROWS), True),
        (as_text(ROWS, delimiter="\t", quoting=csv.QUOTE_ALL).rstrip(), True),
        (as_text([[*row[:3], "x\n" * 9 + "P0,G99,ITD,x"] for row in ROWS]), False),
        (as_text(ROWS, lineterminator="\r"), False),
    ],
    ids=["plain", "quoted", "cells of several lines", "bare CR"],
)
def test_pieces_give_what_the_whole_file_does(write, reads, text, is_split):
    whole = read_mutations(path := write(text))
    seen = reads()
    assert read_mutations(path).identical(whole)
    assert (len(seen) > 2 and all(seen)) == is_split


def test_blocks_give_what_the_whole_file_does(write, monkeypatch):
    rows = [
        [*row, f"p.R{i % 7 + 1}H" * (i % 5 > 0), i + 1, "T"] for i, row in enumerate(ROWS * 800)
    ]
    path = write(as_text(rows).replace("remark", "remark,HGVSp,pos,alt", 1))
    whole, seen, calls_of = read_mutations(path), [], mutation_lists.calls_of
    monkeypatch.setattr(mutation_lists, "BLOCK_BYTES", 1)
    monkeypatch.setattr(
        mutation_lists, "calls_of", lambda *given: seen.append(1) or calls_of(*given)
    )
    assert read_mutations(path).identical(whole)
    assert len(seen) > 1


def test_an_error_in_a_piece_names_its_line_in_the_file(write, reads):
    reads()
    with pytest.raises(InputError, match="line 92"):
        read_mutations(write(as_text([*ROWS, ["P1", "G1"]])))


@pytest.mark.parametrize("is_seen", [True, False])
def test_many_files_are_read_as_tasks_by_whoever_sees_them(write, scheduler, monkeypatch, is_seen):
    paths = [write(as_text(ROWS[start::5]), f"{start}.csv") for start in range(5)]
    expected = read_mutations(write(as_text(ROWS)))
    monkeypatch.setattr(mutation_files, "FILES_PER_TASK", 2)
    if not is_seen:
        stamps = iter(range(100))
        monkeypatch.setattr(mutation_files, "_stamp", lambda url: (next(stamps),))
    cohort = read_mutations(paths)
    assert cohort.equals(expected)
    assert cohort.attrs["account"]["left_out"] == expected.attrs["account"]["left_out"]
