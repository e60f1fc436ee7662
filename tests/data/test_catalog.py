"""Named data sets: the command, downloads from a server of the test's own, and DVC."""

import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import formats
import pytest
from support import ROOT, run
from typer.testing import CliRunner

from fairgain import InputError
from fairgain.cli import app
from fairgain.data.config import DataConfig
from fairgain.data.dataset import Dataset
from fairgain.data.named.catalog import CATALOG, Download, Entry
from fairgain.data.sources import load_dataset
from fairgain.errors import RunError

SAVED = Path("private/femnist/train.parquet")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests += 1
        body = server.content
        self.send_response(server.status or 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: server.limit])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    content = next(formats.write_femnist_parquet("origin", 2).rglob("*.parquet")).read_bytes()
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(content=content, limit=None, status=None, requests=0)
        address = f"http://127.0.0.1:{server.server_port}/train.parquet"
        wanted = Download(address, hashlib.sha256(content).hexdigest())
        monkeypatch.setitem(CATALOG, "femnist", Entry("digits", "files", wanted))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def command(*arguments):
    return CliRunner().invoke(app, ["data", *arguments], catch_exceptions=False).stdout


def test_a_broken_download_is_not_kept_and_the_next_is(server):
    server.limit = 1000
    with pytest.raises(RunError, match=r"1000 bytes read.*run the command again"):
        command("femnist")
    assert "missing: `fairgain data femnist` downloads it" in command()
    server.limit = None
    command("femnist")
    assert SAVED.read_bytes() == server.content
    assert command("femnist") == "femnist is in private/femnist\n"
    assert server.requests == 2
    assert len(load_dataset(DataConfig(source="femnist"))) == 24


@pytest.mark.parametrize(("status", "message"), [(200, "SHA256 hash"), (404, "Not Found")])
def test_a_wrong_answer_is_not_kept(server, status, message):
    server.status, server.content = status, b"<html>"
    with pytest.raises(RunError, match=message):
        command("femnist")
    assert not any(path.stat().st_size for path in SAVED.parent.glob("*train*"))


def test_a_missing_data_set_says_how_to_get_it():
    Path("private/texas").mkdir(parents=True)
    Path("private/celeba.dvc").touch()
    for name, advice in [
        ("femnist", "run `fairgain data femnist`"),
        ("celeba", "dvc pull private/celeba.dvc"),
        ("texas", "put into private/texas/ .*dshs.texas.gov"),
    ]:
        with pytest.raises(InputError, match=f"{name} is missing; .*{advice}"):
            load_dataset(DataConfig(source=name))
    with pytest.raises(InputError, match="no open download; put into private/texas/"):
        command("texas")
    with pytest.raises(InputError, match="did you mean 'celeba'"):
        command("celeb")


def test_dvc_notices_a_changed_data_set_and_restores_the_old_one(tmp_path_factory):
    for name in ("src/fairgain", "data", "private", ".dvc"):
        Path(name).mkdir(parents=True)
    for name in ("dvc.yaml", ".dvcignore", ".gitignore", ".dvc/config", "private/.gitignore"):
        shutil.copy(ROOT / name, name)
    params = (ROOT / "params.yaml").read_text().replace("profile: quick", "profile: smoke")
    Path("params.yaml").write_text(params.replace("adult: {source: adult", "own: {source: texas"))
    run("git", "init")
    run("dvc", "remote", "add", "--default", "shelf", tmp_path_factory.mktemp("remote"))

    def prepared_rows():
        assert "Running stage 'prepare'" in run("dvc", "repro", "prepare").stdout
        return len(Dataset.load(Path("results/smoke/data/own")))

    run("dvc", "add", formats.write_texas("private/texas", rows=400))
    run("dvc", "push", "private/texas.dvc")
    pointer = Path("private/texas.dvc").read_text()
    seen = run("git", "ls-files", "--others", "--exclude-standard", "private").stdout
    assert seen.split() == ["private/.gitignore", "private/texas.dvc"]
    assert prepared_rows() == 400
    assert "up to date" in run("dvc", "status", "prepare").stdout

    run("dvc", "add", formats.write_texas("private/texas", rows=500))
    assert prepared_rows() == 500

    for folder in (".dvc/cache", "private/texas"):
        shutil.rmtree(folder)
    Path("private/texas.dvc").write_text(pointer)
    run("dvc", "pull", "private/texas.dvc")
    assert prepared_rows() == 400
