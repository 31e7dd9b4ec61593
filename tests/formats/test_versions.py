"""Each format is migrated on reading, and refuses what a newer jaxsim wrote."""

import dataclasses
import shutil
from pathlib import Path

import pytest

from jaxsim.formats import config, plan, recording, sweep_results
from jaxsim.formats.sweep_results import COLUMNS, Results
from jaxsim.formats.versions import Versions

STORED = Path(__file__).parents[1] / "stored/v1"
NOTES = Versions("note", (lambda text: text + " 2", lambda text: text + " 3"))


def test_only_the_later_migrations_run_and_in_order():
    assert [NOTES.upgrade(str(version), version) for version in (1, 2, 3)] == ["1 2 3", "2 3", "3"]


@pytest.mark.parametrize("version", [0, -1, True, 1.0, "1"])
def test_what_is_no_version(version):
    with pytest.raises(ValueError, match="a note's version is a whole number from 1"):
        NOTES.upgrade("", version)


def add_migration(monkeypatch, module, migrate):
    migrations = (*module._VERSIONS.migrations, migrate)
    later = dataclasses.replace(module._VERSIONS, migrations=migrations)
    monkeypatch.setattr(module, "_VERSIONS", later)


def test_a_config_is_migrated_before_it_is_checked(tmp_path, monkeypatch):
    add_migration(monkeypatch, config, lambda old: {"run": old["play"]})
    (path := tmp_path / "job.toml").write_text("version = 1\n[play]\nseed = 3\n")
    assert config.load_config(path).table("run", config.RunTable).seed == 3


def test_a_newer_config_is_not_blamed_for_its_new_tables(tmp_path):
    (path := tmp_path / "job.toml").write_text("# mine\nversion = 99\n[league]\n")
    with pytest.raises(ValueError, match="line 2: the config has version 99.*upgrade jaxsim"):
        config.load_config(path)


def test_a_recording_is_migrated(monkeypatch):
    add_migration(monkeypatch, recording, lambda old: (old[0] | {"title": "later"}, old[1]))
    caption, arrays = recording.read_recording(STORED / "yard.rec")
    assert (caption.title, len(arrays["positions"])) == ("later", 8)


def test_a_plan_is_migrated_and_marked_only_after_version_1(tmp_path, monkeypatch):
    old, new = STORED / "plan.txt", tmp_path / "plan.txt"
    plan.save_plan(new, plan.load_plan(old))
    assert new.read_bytes() == old.read_bytes()

    with monkeypatch.context() as later:
        add_migration(later, plan, lambda lines: lines[:-1])
        plan.save_plan(new, plan.load_plan(old))
        assert len(plan.load_plan(old)) == len(plan.load_plan(new)) == 5
    with pytest.raises(ValueError, match="line 1: the plan has version 2.*upgrade jaxsim"):
        plan.load_plan(new)


def test_each_row_of_a_sweep_is_migrated_from_its_own_version(tmp_path, monkeypatch):
    path = shutil.copy(STORED / "sweep.csv", tmp_path / "out.csv")
    with monkeypatch.context() as later:
        add_migration(
            later, sweep_results, lambda row: row | {"reason": row["reason"] + "migrated"}
        )
        sweep = Results(path)
        sweep.append(next(iter(sweep.rows.values())) | {"seed": 1, "reason": "new"})
        assert [row["reason"] for row in Results(path).rows.values()] == ["migrated"] * 4 + ["new"]
    with pytest.raises(ValueError, match="line 6: the row has version 2.*upgrade jaxsim"):
        Results(path)


def test_a_sweep_from_before_a_column_existed_gains_it(tmp_path, monkeypatch):
    header, row, *_ = (STORED / "sweep.csv").read_text().splitlines()
    old = f"note,{header}\n=A1,{row}\n"
    (path := tmp_path / "out.csv").write_text(old)
    monkeypatch.setattr(sweep_results, "COLUMNS", (*COLUMNS, "turns"))
    sweep = Results(path)
    (first,) = sweep.rows.values()
    assert (first["makespan"], first["turns"], path.read_text()) == ("5", "", old)

    sweep.append(first | {"seed": 1, "turns": 7})
    assert path.read_text().splitlines()[1].rstrip(",") == f"=A1,{row}".rstrip(",")
    assert [each["turns"] for each in Results(path).rows.values()] == ["", "7"]


def test_a_column_that_was_renamed_by_hand_is_not_taken_for_a_new_one(tmp_path):
    text = (STORED / "sweep.csv").read_text().replace("sum_of_costs", "sum of costs")
    (path := tmp_path / "out.csv").write_text(text)
    with pytest.raises(ValueError, match="line 1: there is no column 'sum_of_costs'"):
        Results(path)
