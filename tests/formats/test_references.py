import functools
import gzip
import hashlib
import http.server
import threading
from dataclasses import replace
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import distnet
from distnet.api.fetch import fetch, references
from distnet.cli.fetch import fetch as command
from distnet.errors import InputError
from distnet.formats.references import catalogue
from tests.formats.contents import links

EDGES = b"A\tB\n"


class Counting(http.server.SimpleHTTPRequestHandler):
    """Python's own server, which ignores requests for a part of a file."""

    def log_request(self, *_):
        self.server.requests += 1

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Serves `tmp_path`, and stands in for every source."""
    handler = functools.partial(Counting, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        running.requests, running.url = 0, f"http://127.0.0.1:{running.server_port}"
        monkeypatch.setenv("DISTNET_MIRROR", running.url)
        monkeypatch.setenv("DISTNET_REFERENCES", str(tmp_path / "cache"))
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.shutdown()


@pytest.fixture
def toy(monkeypatch, server):
    checksum = hashlib.sha256(EDGES).hexdigest()
    known = replace(catalogue()["humannet"], name="toy", url=f"{server.url}/toy", sha256=checksum)
    monkeypatch.setitem(catalogue(), "toy", known)
    return known


def run(*arguments):
    (app := typer.Typer()).command()(command)
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def test_a_web_file_is_downloaded_once_for_each_reading(write, server):
    write(gzip.compress(EDGES), "edges.gz")
    assert links(distnet.read_network(f"{server.url}/edges.gz")) == {("A", "B")}
    assert server.requests == 1
    write("A\tC\n", "edges.gz")
    assert links(distnet.read_network(f"{server.url}/edges.gz")) == {("A", "C")}
    with pytest.raises(InputError, match=r"Cannot download .*404"):
        distnet.read_expression(f"{server.url}/absent.tsv")


def test_a_reference_is_fetched_once_and_only_when_named(write, server, toy):
    write(EDGES, "toy")
    assert "toy (network, not downloaded)" in (listing := run())
    assert all(text in listing for text in (toy.url, toy.citation, toy.terms))
    assert server.requests == 0
    assert run("toy") == f"{toy.path}\n"
    assert links(distnet.read_network("toy")) == {("A", "B")}
    assert (server.requests, references()["is_cached"].sum()) == (1, 1)


@pytest.mark.parametrize(("served", "cause"), [("other", "404"), ("toy", "expected checksum")])
def test_a_failed_download_says_how_to_place_the_file(write, toy, served, cause):
    write("A\tC\n", served)
    with pytest.raises(InputError, match=cause) as refusal:
        distnet.read_network("toy")
    assert not toy.path.exists()
    url, path = (line.strip() for line in str(refusal.value).splitlines() if line[0] == " ")
    assert url == toy.url
    write(EDGES, path)
    assert links(distnet.read_network("toy")) == {("A", "B")}


def test_a_damaged_copy_is_fetched_again(write, toy):
    write(EDGES, "toy")
    Path(fetch("toy")).write_text("A\tC\n")
    assert links(distnet.read_network("toy")) == {("A", "B")}


def test_a_file_wins_over_a_reference_and_a_wrong_name_lists_them(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(EDGES, "humannet")
    assert links(distnet.read_network("humannet")) == {("A", "B")}
    with pytest.raises(InputError, match=r"does not exist.* cancer-subnetwork, humannet\."):
        distnet.read_network("hallmarks")


def test_the_catalogues_checksums_are_those_of_the_real_files(data_dir, write):
    for line in (data_dir / "references/CATALOGUE.tsv").read_text().splitlines()[1:]:
        *_, url, _, copy = line.split("\t")
        content = (data_dir / copy).read_bytes()
        is_packed = copy.endswith(".gz") and not url.endswith(".gz")
        write(gzip.decompress(content) if is_packed else content, url.rpartition("/")[2])
    assert len({fetch(name) for name in catalogue()}) == len(catalogue())
    assert distnet.read_network("cancer-subnetwork").sizes["gene"] == 2291
    assert distnet.read_gene_sets("hallmarks").sizes["gene_set"] == 50
    assert distnet.read_gene_sets("oncogenic-pathways").sizes["gene_set"] == 10
    assert "Sox2" in distnet.read_names("mouse-tfs")["gene"]


def test_with_no_home_folder_references_are_listed_and_need_a_folder(write, toy, monkeypatch):
    def no_such_user(uid):
        raise KeyError(uid)

    write(EDGES, "toy")
    monkeypatch.setattr("pwd.getpwuid", no_such_user)
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    assert Path(fetch("toy")).read_bytes() == EDGES
    monkeypatch.delenv("DISTNET_REFERENCES")
    assert not references()["is_cached"].any()
    with pytest.raises(InputError, match=r"no home folder .* DISTNET_REFERENCES"):
        fetch("toy")
