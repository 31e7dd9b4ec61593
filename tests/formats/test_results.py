"""A sweep's CSV, after a spreadsheet or a crash has had it."""

import csv
import io
import os
import re
from pathlib import Path

import pytest

from jaxsim.formats.sweep_results import COLUMNS, Results
from jaxsim.means import Estimate
from jaxsim.trials.runner import Runner, Trial
from jaxsim.trials.tables import EVALUATION, tabulate

STORED = Path(__file__).parents[1] / "stored/v1/sweep.csv"
_, *LINES = STORED.read_text().splitlines()
TEXT = ",".join(COLUMNS) + "\n" + "".join(line + "," * (len(COLUMNS) - 17) + "\n" for line in LINES)
ROW = {"map": "=a;b.map", "scen": "a.scen", "agents": 1000, "seed": 0, "policy": "solve"}
ROW |= {"settings": "time_limit=0.5", "status": "error", "seconds": 1.25, "reason": 'no, "none"'}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.csv"


def in_german(text):
    return re.sub(r";(\d+)\.(\d+)(?=;)", r";\1,\2", text.replace(",", ";"))


def under(**cells):
    return ",".join(cells.get(column, "") for column in COLUMNS) + "\n"


def own_cells(results):
    return {key: [row[column] for column in COLUMNS] for key, row in results.rows.items()}


SAVED = {
    "semicolons": TEXT.replace(",", ";"),
    "decimal commas": "\ufeff" + in_german(TEXT).replace("\n", "\r\n"),
    "quoted decimal commas": re.sub(r",(\d+)\.(\d+)(?=,)", r',"\1,\2"', TEXT),
    "tabs": TEXT.replace(",", "\t"),
    "old Mac": TEXT.replace("\n", "\r"),
    "a title": "Results, by status\n\n" + TEXT,
    "a mean": TEXT + under(seconds="=AVERAGE(O2:O5)"),
    "a total": in_german(TEXT + "\n" + under(map="Total", sum_of_costs="30", seconds="0.03")),
    "a total with no line end": TEXT + "Total,,,,,,,30",
    "a mean of one policy": TEXT + under(map="Mean", policy="solve", status="solved", steps="n/a"),
    "means of all": TEXT
    + under(**dict.fromkeys(COLUMNS, "#DIV/0!") | {"agents": "2", "seed": "0"}),
    "no empty cells at the end": re.sub(",+\n", "\n", TEXT),
    "no line end": TEXT.rstrip(),
    "notes": TEXT.replace("\n", ',"=A1\nb",\n').replace('"=A1\nb"', "Seconds", 1),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_saved_file_resumes_and_keeps_every_byte(path, text):
    path.write_bytes(text.encode())
    results = Results(path)
    assert own_cells(results) == own_cells(Results(STORED))
    for seed in (0, 1):
        results.append(ROW | {"seed": seed})
    assert path.read_bytes().startswith(text.encode())
    assert (own_cells(Results(path)), len(results.rows)) == (own_cells(results), 6)


def test_a_row_has_the_users_columns_too(path):
    path.write_text(SAVED["notes"])
    first, *_ = Results(path).rows.values()
    assert (first["seconds"], first["Seconds"]) == ("0.0121", "=A1\nb")


def test_new_rows_follow_the_style_of_a_file_that_was_saved_meanwhile(path):
    path.write_text(TEXT)
    results = Results(path)
    path.write_bytes(in_german(TEXT).encode())
    results.append(ROW)
    new = (
        '''"'=a;b.map";a.scen;1000;0;solve;time_limit=0.5;error;;;;;;;;1,25;;;;"no, ""none""";;\n'''
    )
    assert path.read_bytes().decode() == in_german(TEXT) + new


@pytest.mark.parametrize(
    ("text", "cell"),
    [(TEXT, '"1,000"'), (TEXT, "1000.000"), (in_german(TEXT), "1.000"), (in_german(TEXT), "1 000")],
    ids=["comma", "decimals", "point", "space"],
)
def test_thousands(path, text, cell):
    path.write_text(re.sub(r"(?<=scen.)1", cell, text))
    assert [key[2] for key in Results(path).rows] == ["1000", "1000", "2", "2"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("solved,10", "solved,ten", "line 4: sum_of_costs must be a number, got 'ten'"),
        ("4.1938,,,,,", "4,1938,,,,,9f", "line 2: the row has 22 cells, and the header 21"),
        ("0.0058", '"0.0058', "line 3: check the quotes"),
    ],
)
def test_a_damaged_row_is_named(path, old, new, message):
    path.write_text(TEXT.replace(old, new))
    with pytest.raises(ValueError, match=message):
        Results(path)


def test_a_row_that_a_crash_has_cut_anywhere_is_run_again(path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda file: None)
    path.write_text(TEXT)
    Results(path).append(ROW)
    whole = path.read_bytes()
    for end in range(len(TEXT), len(whole)):
        path.write_bytes(whole[:end])
        if len((results := Results(path)).rows) == 4:
            results.append(ROW)
            assert path.read_bytes() == whole
        else:
            assert b"1.25,," in whole[:end], "only the reason may be missing"


def test_each_row_is_written_once(path):
    results = Results(path)
    results.append(ROW)
    with path.open("r+") as file:  # a rewritten file would be another one
        for seed in range(1, 5):
            results.append(ROW | {"seed": seed})
        assert [row["seed"] for row in csv.DictReader(file)] == list("01234")


def test_a_full_disk_leaves_whole_rows(path, monkeypatch):
    class AlmostFull(io.FileIO):
        def write(self, data):
            if self.tell() > len(TEXT):
                raise OSError(28, "No space left on device")
            return super().write(data[:9])

    path.write_bytes(TEXT.encode())
    results = Results(path)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", lambda path, mode, buffering: AlmostFull(path, mode))
        with pytest.raises(ValueError, match="cannot be written: No space left"):
            results.append(ROW)
    assert path.read_bytes() == TEXT.encode()


def test_an_evaluations_table_is_written_anew_for_new_columns_and_after_an_edit(path):
    def trial(case, *metrics, edit=""):
        def play(on_progress):
            if edit:
                path.write_text(edit)
            estimates = dict.fromkeys(metrics, Estimate(2.0, 1.0, None))
            return {"case": case, "metrics": estimates, "seeds": 1}, False

        return Trial("mine", play)

    trials = trial("a", "x"), trial("b", "y"), trial("c", edit="case;x\n"), trial("d", "x")
    tabulate(Runner(progress=False), trials, path, EVALUATION)
    assert path.read_text().splitlines() == [
        "case,x,x_low,x_high,y,y_low,y_high,seeds",
        *("a,2.0,1.0,,,,,1", "b,,,,2.0,1.0,,1", "c,,,,,,,1", "d,2.0,1.0,,,,,1"),
    ]
