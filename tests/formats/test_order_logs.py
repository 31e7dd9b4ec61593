"""Logs of orders as people save them, and the kiva warehouse's files."""

import numpy as np
import pytest

from jaxsim import load_cells, load_map, load_orders

COLUMNS = "time", "pickup_row", "pickup_col", "dropoff_row", "dropoff_col"
HEADER = ",".join(COLUMNS)
CLEAN = f"{HEADER}\n1200,1,2,3,4\n0,5,6,7,8\n"
TABLE = [[1200, 1, 2, 3, 4], [0, 5, 6, 7, 8]]
KIVA = "2,4\n3\n1\n5000\ne@rw\n.e.e\n"


def written(path, text):
    path.write_bytes(text.encode())
    return path


def table_of(log):
    return np.column_stack([log.times, log.orders.reshape(-1, 4)]).tolist()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").replace(",", "\t"),
        "Monday; late shift\n\n" + CLEAN.replace(",", ";").replace("\n", ";\n") + ";;;;\n",
        CLEAN.replace(HEADER, 'Time, "Pick-up Row",PICKUP COLUMN,dropoffRow,Drop-off col '),
        CLEAN.replace("1200", '"1,200"'),
        CLEAN.replace("1200", "1199.99999953").replace("\n0,", "\n-4.7e-13,"),
        CLEAN.replace("1200", "1.2e3").replace(",5", ", 5.0"),
        CLEAN.replace("1200", "1200.000").replace(",5", ",5.000"),
        CLEAN.replace(",", ";").replace("1200", "1\xa0200"),
        CLEAN.replace(",", ";").replace("1200", "1.200").replace(";5", ";5,0"),
        f"customer,{HEADER}\nTotal Foods,1200,1,2,3,4\nSum Tech,0,5,6,7,8",
        ',dropoff_col,dropoff_row,pickup_col,pickup_row,time,note\n0,4,3,2,1,1200,"a,\nb"\n1,8,7,6,5,0',
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, text):
    assert table_of(load_orders(written(tmp_path / "log.CSV", text))) == TABLE


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("time", "when", r"line 1: there is no column time: .* got \['when', 'pickup_row'"),
        ("dropoff_col", "dropoff_col,Time", "line 1: there are 2 columns time"),
        ("time", "0,0,0,0,0\ntime", "line 1: this row stands above the header"),
        ("1200", "08:15:00", "line 2: time must be a number, got '08:15:00'. A time counts"),
        ("1200", "1714550400", "line 2: time must be .* got 1714550400. A time counts"),
        (CLEAN, f"{HEADER}\n080106,1,2,3,4\n080006,5,6,7,8", "line 3: the earliest time is 80006"),
        ("1200", "12.5", "line 2: time must be a whole number"),
        ("1200", "1.000", "line 2: time is 1.000, whose '.' may mark decimals or thousands"),
        ("1200", "1,200", "line 2: the row has 6 cells"),
        ("1200", '"1200', "line 2: check the quotes"),
        (",8\n", ',"8', "line 3: the file ends inside quotes"),
        ("\n0,5", "\n\n0,-5", "line 4: pickup_row must be a whole number from 0"),
        (",6", ",nan", "line 3: pickup_col must be a whole number"),
        (",8", "", "line 3: dropoff_col is empty"),
        (CLEAN, f"id,{HEADER}\nA,0,1,2,3,4\nTotal,0,1,2,3,4", "line 3: this is a row of totals"),
        (CLEAN, HEADER, "the file lists no orders"),
        (CLEAN, "", "line 1: there is no column time"),
    ],
)
def test_a_bad_line_is_named(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=f"log.csv[,:] {message}"):
        load_orders(written(tmp_path / "log.csv", CLEAN.replace(old, new)))


def test_arrays_hold_a_table_or_only_stops(tmp_path):
    def loaded(array):
        np.save(tmp_path / "log.npy", array)
        return load_orders(tmp_path / "log.npy")

    records = np.rec.fromarrays([["a", "b"], *np.transpose(TABLE)], names=["id", *COLUMNS])
    for array in TABLE, np.array(TABLE, ">f4"), records:
        assert table_of(loaded(array)) == TABLE
    assert table_of(loaded(np.uint8(TABLE[1:]))) == TABLE[1:]
    stops = [[[0, 1], [-1, -1]], [[2, 3], [4, 5]]]
    assert (loaded(stops).orders.tolist(), loaded(stops).times) == (stops, None)
    for array, message in (
        ([[0, 1, 2, 3, 4], [0, 1, 2, 3, 2**32]], "in order 1, dropoff_col must be"),
        ([[[0, 0.5]]], "stop 0 of order 0"),
        (np.zeros((5, 2)), r"expected numbers \[M, 5\]"),
        (np.zeros(1, [(name, "M8[s]") for name in COLUMNS]), r"expected numbers \[M, 5\]"),
        (np.zeros(1, [("time", int)]), "no field pickup_row"),
        (np.zeros((0, 5)), "no orders"),
    ):
        with pytest.raises(ValueError, match=message):
            loaded(array)


def test_kiva_stops_number_the_endpoints_in_reading_order(tmp_path):
    floor = written(tmp_path / "kiva.map", KIVA.replace("\n", "\r\n"))
    assert np.argwhere(load_map(floor)).tolist() == [[0, 1]]
    assert np.argwhere(load_cells(floor, "rw")).tolist() == [[0, 2], [0, 3]]
    tasks = written(tmp_path / "two.task", "2\n7\t0\t2\t0\t0\n9 4 3 0 0")
    assert table_of(load_orders(tasks, floor)) == [[7, 0, 0, 1, 3], [9, 1, 1, 0, 0]]
    with pytest.raises(ValueError, match="endpoints of a kiva map"):
        load_orders(tasks)


@pytest.mark.parametrize(
    ("floor", "tasks", "message"),
    [
        (KIVA, "2\n0 0 1 0 0", "task, line 1: the number of tasks is 2, but 1 follow"),
        (KIVA, "0 0 1 0 0", "task, line 1: expected the number of tasks"),
        (KIVA, "1\n0 0 -1 0 0", "task, line 2: expected 5 whole numbers"),
        (KIVA, "1\n0 0 1 0 3", "task, line 2: .* handling times must be 0"),
        (KIVA, "0", "no orders"),
        (KIVA.replace("\n3", "\n4"), "0", "map, line 2: the number of endpoints is 4"),
        (KIVA.replace("5000\n", ""), "0", "map, line 4: expected the number of steps"),
        (KIVA.replace("w", "S"), "0", "map, line 5: unknown letter 'S'"),
        (KIVA.replace("2,4", "3,4"), "0", "the map has 2 rows"),
        ("height 1\nwidth 1\nmap\n.", "0", "needs a kiva map"),
    ],
)
def test_a_bad_kiva_file_is_named(tmp_path, floor, tasks, message):
    with pytest.raises(ValueError, match=message):
        load_orders(written(tmp_path / "a.task", tasks), written(tmp_path / "a.map", floor))
