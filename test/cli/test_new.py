import re

import pytest
from typer.testing import CliRunner

from neurosat_ros import UserError, load_satellite, load_scenario
from neurosat_ros.cli.main import app


def new(*words):
    assert CliRunner().invoke(app, ["new", *map(str, words)], catch_exceptions=False).exit_code == 0


@pytest.mark.parametrize(("preset", "load"), [("3u", load_satellite), ("steps", load_scenario)])
def test_a_new_file_is_its_preset_and_every_offer_in_it_is_valid(tmp_path, preset, load):
    new(path := tmp_path / "mine.yaml", "--from", preset)
    assert load(path) == load(preset)
    head, offers = path.read_text().split("\n## ", 1)
    path.write_text(head + re.sub(r"(?m)^# ", "", f"\n## {offers}"))
    assert load(path).name.startswith("My")
    with pytest.raises(UserError, match="never overwritten"):
        new(path, "--from", preset)


def test_a_scenario_finds_its_satellite_from_another_folder(tmp_path):
    new(tmp_path / "a #1.yaml", "--from", "12u")
    new(tmp_path / "plans/b.yaml", "--from", "review", "--satellite", tmp_path / "a #1.yaml")
    assert load_scenario(tmp_path / "plans/b.yaml").satellite == load_satellite("12u")
