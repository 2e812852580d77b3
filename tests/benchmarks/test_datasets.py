import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pooch
import pytest

from benchmarks import _datasets
from benchmarks._datasets import DataUnavailableError, load, path, splits

CONTENT = b"a,b\n1,2\n" * 500
FILE = "uci/sample.csv"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serve one file on loopback, as the only source, with an empty cache."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = [], 200, CONTENT
        source = ("owner/repo/commit/s.csv", hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setattr(_datasets, "SOURCES", {FILE: source})
        monkeypatch.setattr(_datasets, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / name)
        monkeypatch.delenv("SKNBDIAG_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def test_downloads_once(server):
    assert path(FILE).read_bytes() == path(FILE).read_bytes() == CONTENT
    assert server.requests == ["/owner/repo/commit/s.csv"]


def test_damaged_cache_is_replaced(server):
    path(FILE).write_bytes(b"damaged")
    assert path(FILE).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (200, CONTENT[:100], "Could not download|wrong SHA-256"),
        (200, CONTENT[::-1], "wrong SHA-256"),
        (404, CONTENT, "Could not download"),
    ],
    ids=["truncated", "corrupt", "not found"],
)
def test_bad_download_leaves_nothing_behind(server, tmp_path, status, body, cause):
    server.status, server.body = status, body
    with pytest.raises(DataUnavailableError, match=cause):
        path(FILE)
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]
    server.status, server.body = 200, CONTENT
    assert path(FILE).read_bytes() == CONTENT


def test_without_a_network_the_message_points_to_local_files(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(DataUnavailableError, match=f"set SKNBDIAG_DATA .* {FILE}"):
        path(FILE)


def test_local_folder_is_checked_and_nothing_is_downloaded(
    server, tmp_path, monkeypatch
):
    monkeypatch.setenv("SKNBDIAG_DATA", str(tmp_path))
    with pytest.raises(DataUnavailableError, match="is missing"):
        path(FILE)
    (tmp_path / "uci").mkdir()
    (tmp_path / FILE).write_bytes(CONTENT[:-1])
    with pytest.raises(DataUnavailableError, match="SHA-256"):
        path(FILE)
    (tmp_path / FILE).write_bytes(CONTENT)
    assert path(FILE) == tmp_path / FILE
    assert not server.requests


# Sizes and class counts are those of the UCI repository's descriptions.
@pytest.mark.parametrize(
    ("name", "shape", "counts"),
    [
        ("Adult", (48_842, 14), [37_155, 11_687]),
        ("Satellite", (6435, 36), [5809, 626]),
        ("Hypothyroid", (3163, 25), [3012, 151]),
        ("Wine", (178, 13), [130, 48]),
        ("Liver (bupa)", (345, 6), [200, 145]),
        ("car", (1728, 6), [384, 69, 1210, 65]),
        ("bank", (45_211, 16), [39_922, 5289]),
    ],
)
def test_load(data_dir, monkeypatch, name, shape, counts):
    monkeypatch.setenv("SKNBDIAG_DATA", str(data_dir))
    X, y = load(name)
    assert X.shape == shape
    assert np.bincount(y).tolist() == counts


def test_every_table_has_a_source():
    files = {
        file for table in _datasets.TABLES.values() for file in table.files.split()
    }
    assert files <= set(_datasets.SOURCES)
    assert len(_datasets.UCI) == len(_datasets.MORE) == 20
    with pytest.raises(
        ValueError, match="no data set 'wine'; expected one of Mushroom"
    ):
        load("wine")


def test_splits_are_disjoint_repeatable_and_differ():
    y = np.arange(100) % 2
    trains, tests = map(np.array, zip(*splits(y, 3), strict=True))
    assert (trains.shape, tests.shape) == ((3, 70), (3, 30))
    assert (np.sort(np.hstack([trains, tests])) == np.arange(100)).all()
    assert len({frozenset(test) for test in tests}) == 3
    np.testing.assert_array_equal(splits(y, 2)[1][1], tests[1])
