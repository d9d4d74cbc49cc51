import hashlib
import http.server
import io
import socket
import subprocess
import sys
import threading
import time
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest

from fakehin.data.datasets import download
from fakehin.data.datasets.download import Download
from fakehin.errors import RunError, UserError

CONTENTS = {"a.txt": b"first\n" * 20_000, "b.txt": b"second\n", "pages/c.json": b"{}"}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if refusals := self.server.refusals.get(self.path[1:]):
            status, wait = refusals.pop()
            self.send_response(status)
            if wait:
                self.send_header("Retry-After", wait)
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        if (body := self.server.files.get(self.path[1:])) is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2])
        self.server.halfway.set()
        self.server.may_finish.wait(20)
        if not self.server.cuts_short:
            self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKEHIN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "cache" / "data"


@pytest.fixture
def server():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in CONTENTS.items():
            archive.writestr(name, content)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.files, server.requests, server.cuts_short = (
            {**CONTENTS, "all.zip": packed.getvalue()},
            [],
            False,
        )
        server.refusals = {}
        server.halfway, server.may_finish = threading.Event(), threading.Event()
        server.may_finish.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.may_finish.set()
        server.shutdown()


@pytest.fixture
def archive(server):
    checksum = hashlib.sha256(server.files["all.zip"]).hexdigest()
    return Download("toy", f"{server.url}/all.zip", checksum, files=("a.txt", "b.txt"))


@pytest.fixture
def loose(server):
    checksum = hashlib.sha256(b"".join(CONTENTS.values())).hexdigest()
    return Download("toy", server.url, checksum, files=("a.txt", "b.txt"), more=("pages/c.json",))


@pytest.fixture(params=["archive", "loose"])
def source(request):
    return request.getfixturevalue(request.param)


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def in_another_process(source):
    code = f"from fakehin.data.datasets.download import Download; {source!r}.locate()"
    return subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL)


def test_absent_files_are_downloaded_once(source, server, cache):
    assert source.find() is None
    assert source.locate() == source.locate() == cache / "toy"
    assert held(cache) == {f"toy/{name}": content for name, content in CONTENTS.items()}
    assert len(server.requests) == len(set(server.requests))


def test_some_files_may_lie_under_another_address(loose, server, cache):
    server.files["other/b.txt"] = server.files.pop("b.txt")
    replace(loose, elsewhere={"b.txt": f"{server.url}/other"}).locate()
    assert held(cache) == {f"toy/{name}": content for name, content in CONTENTS.items()}


def test_the_bar_runs_up_to_the_size_of_the_archive(archive, server, monkeypatch):
    updates = []
    monkeypatch.setattr(
        download, "progress", contextmanager(lambda *_: (yield lambda **u: updates.append(u)))
    )
    archive.locate()
    size = len(server.files["all.zip"])
    assert updates[0] == {"total": size, "advance": 1 << 14}
    assert sum(update["advance"] for update in updates) == size


def test_a_wrong_checksum_leaves_nothing(source, cache):
    with pytest.raises(UserError, match=f"checksum {source.sha256}, not 000"):
        replace(source, sha256="000").locate()
    assert held(cache) == {}


def test_a_cut_connection_or_missing_file_leaves_nothing(source, server, cache):
    server.cuts_short = True
    with pytest.raises(UserError, match="Cannot download"):
        source.locate()
    server.files.clear()
    with pytest.raises(UserError, match="404"):
        source.locate()
    assert held(cache) == {}


@pytest.fixture
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=asked.append, time=time.time))
    return asked


def test_a_busy_host_is_waited_for_as_long_as_it_asks(source, server, waits, capfd):
    server.refusals = {name: [(503, "3"), (429, "7")] for name in ("all.zip", "b.txt")}
    assert held(source.locate()) == CONTENTS
    assert waits == [7, 3]
    assert "Waiting 7 s" in capfd.readouterr().err


def test_a_host_that_names_no_time_gets_ever_longer_pauses(loose, server, waits):
    server.refusals = {"b.txt": [(429, None), (500, None), (502, None), (429, None)]}
    assert held(loose.locate()) == CONTENTS
    assert waits == [2, 4, 8]


@pytest.mark.parametrize(
    ("refusals", "said"),
    [([(429, "1")] * 6, "429"), ([(429, "3600")], "for 60 minutes"), ([(404, None)], "404")],
)
def test_finished_files_outlast_a_failure(refusals, said, loose, server, cache, waits):
    server.refusals = {"pages/c.json": list(refusals)}
    with pytest.raises(UserError, match=f"{said}.* 2 of 3 files are kept"):
        loose.locate()
    assert loose.find() is None
    assert waits == [1] * (len(refusals) - 1)
    server.requests.clear()
    loose.locate()
    assert server.requests == ["/pages/c.json"]
    assert held(cache) == {f"toy/{name}": content for name, content in CONTENTS.items()}


def test_a_wrong_file_is_not_kept_for_ever(loose, server):
    server.files["a.txt"], server.refusals = b"a captive portal", {"pages/c.json": [(404, None)]}
    for problem in ("404", "checksum"):
        with pytest.raises(UserError, match=problem):
            loose.locate()
        server.files["a.txt"] = CONTENTS["a.txt"]
    assert held(loose.locate()) == CONTENTS


def test_offline_the_error_says_which_files_to_put_where(archive, tmp_path, monkeypatch):
    monkeypatch.setenv("FAKEHIN_DATA", str(tmp_path / "own"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/all.zip"
        with pytest.raises(UserError) as error:
            replace(archive, url=url).locate()
    assert "refused" in str(error.value)
    assert f"unpack {url} and put a.txt, b.txt in {tmp_path / 'own' / 'toy'}" in str(error.value)
    assert error.value.exit_status == 2


def test_own_files_come_first_and_are_read_as_they_are(source, server, tmp_path, monkeypatch):
    source.locate()
    server.requests.clear()
    own = tmp_path / "own" / "toy"
    own.mkdir(parents=True)
    (own / "a.txt").write_text("mine")
    monkeypatch.setenv("FAKEHIN_DATA", str(own.parent))
    with pytest.raises(UserError, match=r"lacks b\.txt"):
        source.locate()
    (own / "b.txt").write_text("mine too")
    assert source.locate() == own
    assert server.requests == []


def test_the_own_folder_is_never_written_to(archive, cache, tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    monkeypatch.setenv("FAKEHIN_DATA", str(tmp_path / "own"))
    (cache / "toy").mkdir(parents=True)
    assert archive.locate() == cache / "toy"
    assert list((tmp_path / "own").iterdir()) == []


def test_a_cache_that_cannot_be_written_is_explained(archive, cache):
    cache.parent.write_text("a file where a folder should be")
    with pytest.raises(RunError, match="Set FAKEHIN_CACHE"):
        archive.locate()


def test_two_processes_share_one_download(archive, server, cache):
    server.may_finish.clear()
    with in_another_process(archive) as other:
        assert server.halfway.wait(20)
        threading.Timer(0.2, server.may_finish.set).start()
        assert held(archive.locate()) == CONTENTS
    assert other.returncode == 0
    assert server.requests == ["/all.zip"]


def test_a_killed_download_is_neither_used_nor_in_the_way(archive, server, cache):
    server.may_finish.clear()
    with in_another_process(archive) as other:
        assert server.halfway.wait(20)
        other.kill()
    assert archive.find() is None
    server.may_finish.set()
    archive.locate()
    assert held(cache) == {f"toy/{name}": content for name, content in CONTENTS.items()}
