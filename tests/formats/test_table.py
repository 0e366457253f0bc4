import bz2
import csv
import datetime
import functools
import gzip
import io
import lzma
import os
import unicodedata
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from distnet.api.tsv import write_table
from distnet.errors import InputError
from distnet.formats import files, limits
from distnet.formats.read_options import TableOptions
from distnet.formats.tables.header import is_name
from distnet.formats.tables.reader import TOTALS, open_table
from distnet.formats.tables.splitter import Splitter, trimmed

TABLE = "patient\tgene\tscore\nP1\tNA\t1.5\n007\t1-Mar\t-20.25\nP3\tTP53\t3\n"
CONTENT = [("P1", "NA", 1.5), ("007", "1-Mar", -20.25), ("P3", "TP53", 3)]
ROWS = [line.split("\t") for line in TABLE.splitlines()]


def content(source, **options):
    table = open_table(source, TableOptions(**options))
    patient, gene, score = (table.require(name, name) for name in ROWS[0])
    return [
        row
        for rows in table.rows()
        for row in zip(rows.strings(patient), rows.strings(gene), rows.numbers(score), strict=True)
    ]


def cells(source, header=None):
    table = open_table(source, TableOptions(), header)
    columns = range(len(table.columns))
    blocks = ([rows.strings(column, True) for column in columns] for rows in table.rows())
    return [list(row) for block in blocks for row in zip(*block, strict=True)]


def numbers(write, values, separator="\t", **options):
    text = f"gene{separator}score\n" + "".join(f"A{separator}{value}\n" for value in values)
    table = open_table(write(text), TableOptions(**options))
    return np.concatenate([rows.numbers(1) for rows in table.rows()])


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def zipped(**members):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return saved.getvalue()


def each_row(change):
    return "".join(change(row) + "\n" for row in ROWS)


SAVED_ANOTHER_WAY = {
    "commas": TABLE.replace("\t", ","),
    "commas and spaces": TABLE.replace("\t", ", "),
    "semicolons": TABLE.replace("\t", ";"),
    "aligned spaces": each_row(lambda row: "".join(cell.rjust(10) for cell in row)),
    "decimal commas": TABLE.replace(".", ","),
    "semicolons and decimal commas": TABLE.replace(".", ",").replace("\t", ";"),
    "spaces and decimal commas": TABLE.replace(".", ",").replace("\t", " "),
    "quoted decimal commas": each_row(
        lambda row: ",".join(f'"{c}"' for c in row).replace(".", ",")
    ),
    "quotes and spaces": each_row(lambda row: " ".join(f'"{cell}"' for cell in row)),
    "byte-order mark": "\ufeff" + TABLE,
    "CRLF": TABLE.replace("\n", "\r\n"),
    "bare CR": TABLE.replace("\n", "\r"),
    "no last line end": TABLE.rstrip(),
    "blank lines": "\n" + TABLE.replace("\n", "\n \n\t\t\n"),
    "stray spaces": TABLE.replace("\t", " \t\u00a0"),
    "upper-case header": TABLE.replace("patient\tgene", "PATIENT\tGene"),
    "title": "Table S1, mutations\n" + TABLE,
    "padded title": "Table S1\t\t\n\t\t\n" + TABLE,
    "title above spaces": "All mutations found\n" + TABLE.replace("\t", " "),
    "export details": "Exported:\ttoday\nBy:\tlab\n\n" + TABLE,
    "two header rows": "Who\tWhere\tValues\n" + TABLE,
    "comments": '#version 2.4\t\t\n#on a 3.5" disk,"x\n' + TABLE + "# the end\n",
    "a quote in a comment": '!size\t"3.5""\n\n#by\t"lab\n' + TABLE,
    "commented header": "#version 1\n#" + TABLE,
    "commented header below a title": "Table S1\n\n# " + TABLE,
    "empty last column": TABLE.replace("\n", "\t\n"),
    "margin": "Title\n" + each_row(lambda row: "\t\t" + "\t".join(row)),
    "units": TABLE.replace("score\n", "score\n\t\t(mg)\n"),
    "units below a commented header": "#" + TABLE.replace("score\n", "score\n\t\t(mg)\n"),
    "columns reversed": each_row(lambda row: "\t".join(reversed(row))),
    "row names from R": each_row(lambda r: "\t".join([str(ROWS.index(r))] * (r != ROWS[0]) + r)),
    "header repeated": TABLE.replace("P3", "patient\tgene\tscore\nP3"),
    "totals": TABLE + "Total\t\t-15.75\n",
    "gzip": gzip.compress(TABLE.encode()),
    "bzip2": bz2.compress(TABLE.encode()),
    "xz": lzma.compress(TABLE.encode()),
    "zip": zipped(table=TABLE),
    "xlsx": workbook(data=[ROWS[0], *CONTENT]),
    "xlsx behind a cover": workbook(cover=[["Exported today"]], data=[ROWS[0], *CONTENT]),
}


@pytest.mark.parametrize("way", SAVED_ANOTHER_WAY)
def test_a_table_saved_another_way_reads_the_same(write, way):
    assert content(write(SAVED_ANOTHER_WAY[way], "table.csv")) == CONTENT


def test_a_dataframe_reads_the_same_with_or_without_an_index():
    frame = pd.DataFrame(CONTENT, columns=ROWS[0])
    assert content(frame) == content(frame.set_index("patient")) == CONTENT
    assert content(frame.set_index(["patient", "gene"])) == CONTENT


def test_typed_cells_become_the_text_that_was_typed(write):
    assert cells(pd.DataFrame({"gene": [7157.0, np.nan], "n": [1, 2]})) == [
        ["7157", "1"],
        ["", "2"],
    ]
    path = write(workbook(data=[["gene"], [7157], [datetime.datetime(2020, 3, 1)]]))
    assert cells(path) == [["7157"], ["2020-03-01"]]


def test_the_sheet_can_be_named(write):
    path = write(workbook(first=[ROWS[0], *CONTENT], second=[ROWS[0], CONTENT[0]]))
    assert content(path, sheet="second") == CONTENT[:1]
    with pytest.raises(InputError, match="no sheet third, only first, second"):
        content(path, sheet="third")


def test_a_hash_cuts_no_line_and_may_begin_a_name(write):
    text = "patient\tstage\ttime\n#12\t#N/A\t5\n#N/A\ta # b\t6\n"
    assert cells(write(text)) == [["#12", "#N/A", "5"], ["#N/A", "a # b", "6"]]


@pytest.mark.parametrize(
    ("text", "has_header"),
    [
        ("TCGA-04-1331\tTP53\nTCGA-04-1332\tKRAS", False),
        ("sample_1\tgene_1\nsample_2\tgene_2", False),
        ("geneA\tgeneB\ngeneC\tgeneD", False),
        ("TF\tTFRC\nSET\tID1", False),
        ("SET\nTP53", False),
        ("Sample 1\tTP53\nControl 1\tKRAS", False),
        ("chr1\tx\tgene\t1\t9\nchr1\tx\texon\t1\t5", False),
        ("Myc\tMax\nSox2\tKlf4\nEsrrb\tNanog\nPou5f1\tSall4", False),
        ("P1\ttumor\nP2\ttumor\nP3\tnormal", False),
        ("TCGA-A1-0001\tBreast Cancer\nTCGA-B2-0002\tMelanoma", False),
        ("0,1\nP1,TP53", True),
        ("V1 V2\nP1 TP53", True),
        ("2\t259\n2\t1508", False),
        ("A\tB\tNA\nC\tD\t1", False),
        ("Sample ID\tHugo\nP1\tTP53", True),
        ("gene_a\tgene_b\ngene_1\tgene_2", True),
        ("protein1 protein2\nTP53 MDM2", True),
        ("bait\tprey\nTP53\tMDM2\nATM\tCHEK2\nRB1\tE2F1", True),
        (",x\nP1,a", True),
        ("u\tv\tw\nA\tB\t0.5", True),
        ("sample_id\t7157\t3845\nP1\t0\t1", True),
        ("TF\nSox2", True),
    ],
)
def test_a_header_is_told_from_data(write, text, has_header):
    table = open_table(write(text), TableOptions())
    assert table.has_header == has_header
    assert sum(map(len, table.rows())) == text.count("\n") + 1 - has_header


def test_names_keep_their_commas_and_spaces(write):
    assert cells(write("ADE5,7\nGAL4\nGCN4\n")) == [["ADE5,7"], ["GAL4"], ["GCN4"]]
    assert cells(write("ADE5,7 GAL4\nA B\nC D\n"))[0] == ["ADE5,7", "GAL4"]
    assert cells(write("Case 1,TP53\nCase 2,KRAS\n"))[0] == ["Case 1", "TP53"]


def test_two_possible_separators_are_settled_by_the_decimal_mark(write):
    path = write("A B 0,5\nC D 1,25\n")
    with pytest.raises(InputError, match=r"--decimal input\.txt=comma"):
        cells(path)
    assert open_table(path, TableOptions(decimal="comma")).head[0] == ["A", "B", "0,5"]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1\u00a0234,5", "0,125"], [1234.5, 0.125]),
        (["1.234", "2"], [1.234, 2]),
        (["−1", "+2", "1E-3", "-Inf"], [-1, 2, 0.001, -np.inf]),
        (["NA", "#N/A", "[Not Available]", "", "1"], [np.nan] * 4 + [1]),
    ],
)
def test_numbers_in_any_style(write, written, expected):
    np.testing.assert_array_equal(numbers(write, written), expected)


@pytest.mark.parametrize(("mark", "separator"), [(",", "\t"), (".", ";")])
def test_thousands_or_decimals_need_the_option(write, mark, separator):
    written = ["12", f"1{mark}234"]
    with pytest.raises(InputError, match=r"line 3: .* --decimal point or --decimal comma"):
        numbers(write, written, separator)
    as_decimal, as_thousands = ("comma", "point") if mark == "," else ("point", "comma")
    assert numbers(write, written, separator, decimal=as_decimal)[1] == 1.234
    assert numbers(write, written, separator, decimal=as_thousands)[1] == 1234


def test_points_that_may_group_counts_need_the_option(write):
    with pytest.raises(InputError, match="--decimal point or --decimal comma"):
        numbers(write, ["6.201", "863", "3.160"])
    assert numbers(write, ["6.201", "863"], decimal="comma").tolist() == [6201, 863]
    assert numbers(write, ["6.201", "863", "0.5"]).tolist() == [6.201, 863, 0.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("patient\tgene\tscore\n", "a header and no rows"),
        (TABLE + "P4\tKRAS\tabout 3\n", "line 5: 'about 3' in column 3 is not a number"),
        (TABLE + "P4\tKRAS\t2,5\n", "line 5: .* not written like the other numbers"),
        (TABLE.replace("score", "gene"), "more than one column called gene"),
        (TABLE + "P4\tKR", "line 5: .* ends before column 3"),
        (TABLE.replace("\t", ",") + "P4,ADE5,7,1\n", "line 5: the row has 4 cells"),
        (TABLE.replace("\t", " ") + "P4 1\n", "line 5: the row has 2 cells"),
        (TABLE.replace("NA", '"NA'), "line 2: a quote opens here"),
        (TABLE.replace("NA", '"NA').replace("\t3", '\t"3"'), "line 2: a quote opens here"),
        (TABLE.replace("NA", '"').replace("TP53", '"'), "line 2: a quote opens here"),
        (TABLE.encode("utf-16"), "not UTF-8"),
        (TABLE.replace("P3", "Pé").encode("latin-1"), "not UTF-8"),
        (gzip.compress(TABLE.encode())[:-9], "cut short"),
        (zipped(one=TABLE, two=TABLE), "several files"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:73\nsize 24\n", "Git LFS pointer"),
        ("<!DOCTYPE html>\n<html>", "web page"),
        (b"\xd0\xcf\x11\xe0\xa1", "old Excel"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_malformed_file_is_refused_with_its_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        content(write(text))


def test_what_is_not_a_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, message in {"absent": "does not exist", "": "is a folder", "pipe": "regular"}.items():
        with pytest.raises(InputError, match=message):
            cells(tmp_path / name)


@pytest.mark.parametrize(
    ("limit", "text"),
    [
        ("files.limits.MAX_LINE_CHARACTERS", "A\tB\nC\t" + "D" * 500),
        ("tables.lines.MAX_COLUMNS", "A\t" * 500),
        ("tables.lines.MAX_LINES_ABOVE_TABLE", "# remark\n" * 500 + TABLE),
        ("tables.sheets.MAX_WORKBOOK_BYTES", SAVED_ANOTHER_WAY["xlsx"]),
    ],
    ids=["line", "columns", "comments", "workbook"],
)
def test_input_past_a_limit_is_refused(write, monkeypatch, limit, text):
    monkeypatch.setattr(files, "BLOCK_CHARACTERS", 16)
    monkeypatch.setattr(f"distnet.formats.{limit}", 200)
    with pytest.raises(InputError, match="which is the limit"):
        cells(write(text))


def test_a_decompression_bomb_is_refused_before_it_is_parsed(write, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_CHARACTERS", 1000)
    monkeypatch.setattr(limits, "EXPANDED_BYTES_ALWAYS_ALLOWED", 10_000)
    table = open_table(write(gzip.compress(b"A\tB\n" * 10**6)), TableOptions())
    parsed = []
    with pytest.raises(InputError, match="expands to over 400 times"):
        parsed.extend(map(len, table.rows()))
    assert sum(parsed) < 2000


def test_blocks_join_up_when_quotes_begin_late(write, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_CHARACTERS", 10)
    rows = [[f"P{i}", "TP53", "plain"] for i in range(9)] + [["P9", "A,B", "two\nlong lines"]] * 2
    csv.writer(text := io.StringIO()).writerows(rows)
    assert cells(write(text.getvalue())) == rows
    with pytest.raises(InputError, match="line 14"):
        cells(write(text.getvalue() + 'x,"y,z\nP,G,H\n'))


composed = functools.partial(unicodedata.normalize, "NFC")
words = st.text(st.characters(exclude_categories=("C", "Z", "M")), min_size=1).map(composed)
names = st.lists(words, min_size=1, max_size=3).map(" ".join)
names = names.filter(lambda name: name[0] not in "#!`" and name.lower() not in TOTALS)
names = names.filter(lambda name: not is_name(name))
tables = st.lists(st.tuples(names, names, names).map(list), min_size=1, max_size=8)


@given(rows=tables, separator=st.sampled_from("\t,;"), end=st.sampled_from(["\n", "\r\n", "\r"]))
def test_any_names_survive_a_round_trip(tmp_path_factory, rows, separator, end):
    rows = [[f"_{name}" if name[0] == "'" else name for name in row] for row in rows]
    path = tmp_path_factory.mktemp("round") / "table"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator=end, quoting=csv.QUOTE_ALL)
        writer.writerows([ROWS[0], *rows])
    assert cells(path) == rows


pieces = st.sampled_from([*"#!`'\"=+-@,; \t\xa0", "```", "NA", "x:", "7", "é"])
letters = st.characters(exclude_categories=("C", "Z", "M"))
any_names = st.lists(pieces | letters, min_size=1, max_size=4).map("".join)
any_names = any_names.map(composed).map(str.strip).filter(bool)


@given(data=st.data(), width=st.integers(1, 3))
def test_distnets_own_tables_read_back_exactly(tmp_path_factory, data, width):
    row = st.lists(any_names, min_size=width, max_size=width)
    rows = data.draw(st.lists(row, min_size=1, max_size=6))
    path = str(tmp_path_factory.mktemp("own") / "table.tsv")
    write_table(pd.DataFrame(rows, columns=ROWS[0][:width]), path)
    assert cells(path) == rows


@pytest.mark.parametrize("separator", "\t, ")
def test_a_bare_na_among_quoted_names_is_missing(write, separator):
    text = '"from"|"to"\n"A"|NA\nNA|"B"\n"NA"|"a|NA|b"\n'.replace("|", separator)
    assert cells(write(text)) == [["A", ""], ["", "B"], ["NA", "a|NA|b".replace("|", separator)]]


any_cell = st.text('ab"\n,\t; ', max_size=5).map(lambda text: f"<{text}>")


@given(
    rows=st.lists(st.lists(any_cell, min_size=1, max_size=4), min_size=1, max_size=4),
    data=st.data(),
)
def test_cells_and_lines_are_those_of_pythons_csv(rows, data):
    separator, text, lines = data.draw(st.sampled_from("\t,;")), "", []
    for row in rows:
        breaks, gaps = ("".join(row).count(mark) for mark in ("\n", separator))
        assume(not breaks or gaps != breaks * (len(row) - 1))  # which is taken for a stray quote
        csv.writer(line := io.StringIO(), delimiter=separator, lineterminator="\n").writerow(row)
        lines.append(text.count("\n") + 1)
        text += line.getvalue()
    blocks = text.splitlines(keepends=True) if data.draw(st.booleans()) else [text]
    found = [
        (trimmed(flat)[start : start + width].to_pylist(), line)
        for flat, *places in Splitter("table", separator).split(blocks)
        for start, width, line in zip(*places, strict=True)
    ]
    assert found == list(zip(rows, lines, strict=True))
