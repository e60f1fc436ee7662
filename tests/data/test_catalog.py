"""Named data sets: the command, downloads from a server of the test's own, and DVC."""

import hashlib
import re
import shutil
import threading
from dataclasses import replace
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
from fairgain.data.named.download import download
from fairgain.data.sources import load_dataset
from fairgain.errors import RunError
from fairgain.progress import Progress

SAVED = Path("private/femnist/train.parquet")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        start = int(self.headers["Range"][6:-1]) if server.resumes else 0
        server.starts.append(start)
        body = server.content[start:]
        self.send_response(server.status or (416 if not body else 206 if start else 200))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: server.limit])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    content = next(formats.write_femnist_parquet("origin", 2).rglob("*.parquet")).read_bytes()
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(content=content, limit=None, resumes=True, status=None, starts=[])
        address = f"http://127.0.0.1:{server.server_port}/train.parquet"
        wanted = Download(address, hashlib.sha256(content).hexdigest())
        monkeypatch.setitem(CATALOG, "femnist", Entry("digits", "files", wanted))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def command(*arguments):
    return CliRunner().invoke(app, ["data", *arguments], catch_exceptions=False).stdout


@pytest.mark.parametrize("resumes", [True, False])
def test_a_broken_download_is_finished_by_the_next(server, resumes):
    server.limit, server.resumes = 1000, resumes
    with pytest.raises(RunError, match=r"1000 bytes read.*again to resume"):
        command("femnist")
    assert "missing: `fairgain data femnist` downloads it" in command()
    server.limit = None
    command("femnist")
    assert SAVED.read_bytes() == server.content
    assert command("femnist") == "femnist is in private/femnist\n"
    assert server.starts == [0, 1000 if resumes else 0]
    assert len(load_dataset(DataConfig(source="femnist"))) == 24


def test_progress_counts_each_kilobyte_once(server, capsys):
    server.content = bytes(2500)
    wanted = replace(CATALOG["femnist"].download, sha256=hashlib.sha256(server.content).hexdigest())
    download(wanted, SAVED.parent, Progress())
    assert re.findall(r"\(kB\): (\S+) in", capsys.readouterr().err) == ["3/3"]


def test_a_download_killed_before_its_renaming_is_kept(server):
    SAVED.parent.mkdir(parents=True)
    SAVED.with_name(".train.parquet.tmp").write_bytes(server.content)
    command("femnist")
    assert (SAVED.read_bytes(), server.starts) == (server.content, [len(server.content)])


@pytest.mark.parametrize(("status", "message"), [(200, "SHA-256.*discarded"), (404, "Not Found")])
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
