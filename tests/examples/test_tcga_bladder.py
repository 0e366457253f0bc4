import functools
import gzip
import hashlib
import http.server
import threading
from pathlib import Path

import pytest

import distnet
from examples.tcga_bladder import FILES, download, find, main

CONTENT = b"patient\tgene\n"
SMALL = FILES["mutations"]._replace(sha256=hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Puts a file on a server on loopback, and returns the server's address."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")

    def put(file, content):
        path = tmp_path / "site" / file.path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return f"http://127.0.0.1:{server.server_port}/"

    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield put
        server.shutdown()


def test_file_is_fetched_once(serve, tmp_path):
    fetched = download(SMALL, serve(SMALL, CONTENT), tmp_path / "cache")
    assert download(SMALL, serve(SMALL, b"changed"), tmp_path / "cache") == fetched
    assert Path(fetched).read_bytes() == CONTENT


def test_changed_file_is_refused_and_not_kept(serve, tmp_path):
    with pytest.raises(SystemExit, match="does not match"):
        download(SMALL, serve(SMALL, b"changed"), tmp_path / "cache")
    assert not list((tmp_path / "cache").iterdir())


def test_pinned_checksums_are_those_of_the_cohort(serve, tmp_path, data_dir):
    for file in FILES.values():
        local = Path(find(file, data_dir / "stratify"))
        content = local.read_bytes()
        content = gzip.decompress(content) if local.suffix == ".gz" else content
        fetched = download(file, serve(file, content), tmp_path / "cache")
        assert Path(fetched).read_bytes() == content


def test_folder_without_the_files_is_explained(tmp_path):
    with pytest.raises(SystemExit, match=r"neither BLCA_sm_data\.txt"):
        main(["--data", str(tmp_path), "-o", str(tmp_path / "out")])


@pytest.mark.slow
def test_example_finds_the_fgfr3_subtype(data_dir, tmp_path):
    main(["--data", str(data_dir / "stratify"), "--runs", "30", "-o", str(tmp_path / "out")])
    markers = distnet.open(tmp_path / "out")[["marker_gene", "marker_rank"]].to_pandas()
    assert "FGFR3" in set(markers.query("marker_rank <= 3")["marker_gene"])
    assert (tmp_path / "out" / "survival.png").read_bytes().startswith(b"\x89PNG")
