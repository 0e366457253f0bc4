"""Every reading option is obeyed or is an error, and what a reader left out is shown."""

import pandas as pd
import pytest
from typer.testing import CliRunner

import distnet
from distnet.cli.app import app
from distnet.errors import InputError
from distnet.formats.files import files_in
from distnet.formats.read_options import TableOptions
from distnet.formats.tables import open_table
from tests.formats.contents import left_out, links, pairs

EDGES = "gene1,gene2,kind,OS.time\nA,B,Physical,1.0\nA,C,genetic,1\nA,D,other,2\nE,E,physical,1\n"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def content(path, **options):
    table = open_table(path, TableOptions(**options))
    return table.columns, [list(row) for row in zip(*table.whole(), strict=True)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"organism": "9606"}, "--organism 9606 cannot be obeyed"),
        ({"filter": "PASS"}, "--filter PASS cannot be obeyed"),
        ({"sheet": "Data"}, "--sheet Data cannot be obeyed"),
        ({"weight_column": "scor"}, "--weight-column scor .* are gene1, gene2, kind"),
        ({"drop_columns": "kind,knid"}, "--drop-columns knid cannot"),
        ({"keep_rows": "kind=physical,genetc"}, "--keep-rows genetc .* holds Physical, genetic"),
        ({"keep_rows": "kind=none"}, "no rows that --keep-rows names"),
        ({"keep_rows": "physical"}, "COLUMN=VALUE"),
        ({"header": "other.csv=1"}, "--header other.csv=1 cannot"),
        ({"header": "40"}, "none of its first rows"),
    ],
)
def test_an_option_that_is_not_obeyed_is_an_error(write, options, message):
    with pytest.raises(InputError, match=message):
        distnet.read_network(write(EDGES), **options)


def test_a_command_refuses_before_it_writes(write, tmp_path):
    with pytest.raises(InputError, match="--organism 9606 cannot be obeyed"):
        run("import", "network", write(EDGES), "-o", tmp_path / "a.zarr", "--organism", 9606)
    assert not (tmp_path / "a.zarr").exists()


def test_one_input_that_obeys_is_enough(write):
    prior = write("tf,target,kind\nA,x,good\nA,y,bad\n", "prior.csv")
    changes = write("tf,gene,logFC,p\nA,x,9,0\nA,y,-9,0\nA,z,0,1\nA,w,1,1\n", "changes.csv")
    gold = distnet.build_gold_standard(prior, changes, keep_rows="kind=good", top=0.3)
    assert gold["target"].tolist() == ["x"]
    with pytest.raises(InputError, match="--sheet a cannot be obeyed"):
        distnet.build_gold_standard(prior, changes, sheet="a")
    with pytest.raises(InputError, match=r"several inputs. Name its file: --header changes.csv=1"):
        distnet.build_gold_standard(prior, changes, header="1")


@pytest.mark.parametrize(
    ("given", "partners"),
    [
        ("kind=physical", "B"),
        ("kind=physical,genetic", "BC"),
        (["OS.time=1", "kind=genetic", "other"], "C"),
        ("edges.csv=OS.time=2", "D"),
    ],
)
def test_rows_are_kept_by_their_values(write, given, partners):
    network = distnet.read_network(write(EDGES, "edges.csv"), keep_rows=given)
    assert links(network) == {("A", partner) for partner in partners}
    assert left_out(network)["rows that --keep-rows does not name"] > 0


def test_a_value_can_be_given_for_each_file(write):
    one, two = write("n,u,v\n1,A,B\n", "one.csv"), write("x\tC\tD\n", "two.tsv")
    given = {"gene_column": "one.csv=u,v,two.tsv=2,3", "header": "one.csv=1,two.tsv=none"}
    assert links(distnet.read_network([one, two], **given)) == {("A", "B"), ("C", "D")}


def test_a_flag_can_be_repeated(write):
    flags = ["--keep-rows", "OS.time=1", "--keep-rows", "kind=genetic,other"]
    assert "2 genes, 1 edges" in run("info", write(EDGES), "--as", "network", *flags).stdout


def test_the_header_can_be_named(write):
    path = write("# note\nmy,own,title\nwho,what,much\n-,-,mg\nP1,a,1\n")
    assert content(path, header="3-4") == (["who", "what", "much"], [["P1", "a", "1"]])
    assert content(path, header="none")[1][0] == ["my", "own", "title"]
    assert content(write("#who,what\nP1,a\n"), header="1") == (["who", "what"], [["P1", "a"]])


def test_a_dropped_column_is_not_there(write):
    path = write("gene,a,b,c\nX,1,2,3\n")
    assert content(path, drop_columns="a,4") == (["gene", "b"], [["X", "2"]])
    frame = pd.DataFrame({"n": [7], "u": ["A"], "v": ["x"]})
    assert list(pairs(distnet.read_edges(frame, drop_columns="n"))) == [("A", "x")]


def test_a_reader_shows_what_it_left_out_once(write, capsys):
    network = distnet.read_network(path := write(EDGES))
    assert capsys.readouterr().err.count("left out: 1 self-loops") == 1
    distnet.read_network(network)
    distnet.read_network(path, quiet=True)
    distnet.read_network(write("A\tB\n", "clean"))
    assert capsys.readouterr().err == ""
    distnet.import_files("network", path, f"{path}.zarr")
    assert capsys.readouterr().err.count("self-loops") == 1


def test_a_macs_files_are_passed_over(write, tmp_path):
    for name in ("a.maf", "._a.maf", ".DS_Store", "__MACOSX/b.maf", "more/b.maf"):
        write("", name)
    assert files_in(str(tmp_path)) == ["a.maf", "more/b.maf"]
