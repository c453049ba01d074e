"""No command destroys a file that it did not write, yet each runs twice."""

import resource
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from neurosat_ros import UserError
from neurosat_ros.cli.main import app
from neurosat_ros.files import output, write_output, write_result

COMMANDS = {
    "out.csv": "simulate steps --duration 1 --controller pid --csv out.csv",
    "out.png": "simulate steps --duration 1 --controller pid --picture out.png",
    "out.pdf": "plot log.csv --out out.pdf",
    "data.npz": "dataset --samples 10 --out data.npz",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (work := tmp_path / "work").mkdir()
    (work / "log.csv").write_text("time,wx,wy,wz\n0,0,0,0\n1,1,1,1\n")
    monkeypatch.chdir(work)
    return work


def run(words):
    assert CliRunner().invoke(app, words.split(), catch_exceptions=False).exit_code == 0


@pytest.mark.parametrize(("name", "command"), COMMANDS.items())
def test_an_output_is_replaced_until_the_user_edits_it(folder, name, command):
    run(command)
    run(command)
    (folder / name).write_bytes(edited := (folder / name).read_bytes() + b"\n")
    with pytest.raises(UserError, match="never overwritten"):
        run(command)
    assert (folder / name).read_bytes() == edited
    assert {path.name for path in folder.iterdir()} == {name, "log.csv"}


def test_a_picture_that_the_user_did_not_name_takes_a_spare_name(folder):
    (folder / "log.plot.png").write_bytes(b"\x89PNG mine")
    run("plot log.csv")
    run("plot log.csv")
    assert (folder / "log.plot.png").read_bytes() == b"\x89PNG mine"
    assert {path.name for path in folder.glob("*.png")} == {"log.plot.png", "log.plot-2.png"}


def test_a_renamed_output_or_one_of_another_kind_is_kept(folder):
    write_output(folder / "a", b"1", "flight")
    with pytest.raises(UserError):
        write_output(folder / "a", b"2", "satellite")
    with pytest.raises(UserError):
        write_output((folder / "a").rename(folder / "kept"), b"2", "flight")


def test_a_file_that_appears_during_the_work_is_kept(folder):
    with pytest.raises(UserError), output(folder / "a"):
        (folder / "a").write_text("mine")
    assert (folder / "a").read_text() == "mine"


def test_an_edited_result_stays_beside_the_new_one(folder):
    write_result(folder / "worst.yaml", b"1")
    write_result(folder / "worst.yaml", b"2")
    (folder / "worst.yaml").write_text("mine")
    write_result(folder / "worst.yaml", b"3")
    assert [path.read_text() for path in sorted(folder.glob("*.yaml"))] == ["3", "mine"]


def writer(body, **options):
    code = (
        f"from pathlib import Path; from neurosat_ros.files import output\nwith output(Path('a.csv')) as file: {body}"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", code], text=True, **pipes, **options)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_writer_leaves_nothing_for_good(folder, how):
    with writer("print(flush=True); input()") as killed, writer("print(flush=True); input()") as living:
        killed.stdout.readline(), living.stdout.readline()
        killed.send_signal(how)
        assert killed.wait() == -how
        assert len(list(folder.glob(".*"))) == 1 + (how == signal.SIGKILL)
        write_output(folder / "b.csv", b"1")
        living.communicate("\n")
    assert sorted(path.name for path in folder.iterdir()) == ["a.csv", "b.csv", "log.csv"]


@pytest.mark.parametrize(
    "body", ["file.write(bytes(999))", "import polars; polars.Series(range(999)).to_frame().write_csv(file)"]
)
def test_a_write_that_finds_no_room_names_the_file(folder, body):
    _, said = writer(body, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))).communicate()
    assert "File too large" in said.splitlines()[-1] and said.endswith("a.csv'\n")
    assert [path.name for path in folder.iterdir()] == ["log.csv"]
