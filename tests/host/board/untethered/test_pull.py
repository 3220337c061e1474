"""The logger on the board, and `pull`."""

import csv
import json
import re
import struct
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from helihubot.board.pull.log_file import read_log
from helihubot.board.pull.merging import merge
from helihubot.data.folders import find_files
from helihubot.data.reading import read_table
from helihubot.model.model import load
from tests.host.board.flash_support import (
    NEW,
    OLD,
    answers,
    board_answers,
    board_file,
    board_files,
    flash_board,
)
from tests.host.board.test_flash_cuts import (
    DISKS,
    MOUNT,
    PRINT_DISK,
    PRINT_WRITES,
    both_filesystems,
    writes_in,
)
from tests.relay import Relay
from tests.support import cli

# The logger's clock advances 5 ms a row, and wraps soon.
START = """
import perceptron, perceptron_logger
now = 2**30 - 1000
perceptron_logger.ticks_ms = lambda: now % 2**30
log = perceptron.logger({sensors!r})
def add(readings, label=None):
    global now
    now += 5
    return log.add(readings, label)
"""


def run_log(board, code, sensors=("left", "front"), before=""):
    board.run(before + START.format(sensors=sensors), reset=True)
    return board.run(code)


def pull(board, folder, *options, status=0):
    return cli("pull", "-o", folder, "--port", board.port, *options, status=status).stderr


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return [row[1:] for row in csv.reader(file)]


TWO_TAKES = """
for label, level in ("near", 100), ("far", 900):
    for n in range(400): add([level + n % 7, n * n % 61 / 8], label)
log.close()
"""


@both_filesystems
def test_from_a_board_without_a_model_to_a_trained_one(kind, start_board, tmp_path):
    board = start_board(kind)
    flash_board(board, program=b"pass")
    run_log(board, TWO_TAKES * 2, before="import os; os.mkdir('away'); os.chdir('away')")
    assert "4 takes (near, far), 1,600 rows at 200.0 Hz" in pull(board, tmp_path)
    table = read_table([tmp_path / "readings.csv"])
    made = [[level + n % 7, n * n % 61 / 8] for level in (100, 900) * 2 for n in range(400)]
    assert table.values.tolist() == made
    assert table.takes.tolist() == [n // 400 for n in range(1600)]
    assert table.rate_hz == pytest.approx(200)


def test_readings_and_labels_stay_what_they_were(m0, tmp_path):
    flash_board(m0, program=b"pass")
    code = """
    from array import array
    add([None, 0.438], '=1+1'); add((float('nan'), -16777215), 'a,"b"\\nü')
    add(array('h', [-3, 4]), 7); add([True, 1e-9]); add([float('inf'), 10**50])
    for bad in [1], [1, 2, 3], ['1', 2], [None, 'x']:
        try: add(bad)
        except (TypeError, ValueError) as error: print(str(error)[:8])
    log.close(); add([1, 2]); log.close(); log.close()
    """
    assert run_log(m0, code, ("=x", 'Höhe "m"')).split() == ["expected"] * 4
    pull(m0, tmp_path)
    assert rows_of(tmp_path / "readings.csv") == [
        ["take", "'=x", 'Höhe "m"', "label"],
        ["1", "nan", "0.438", "'=1+1"],
        ["2", "nan", "-16777215", 'a,"b"\nü'],
        ["3", "-3", "4", "7"],
        ["4", "1", "1e-09", ""],
        ["4", "nan", "nan", ""],
        ["5", "1", "2", ""],
    ]


def test_no_row_is_doubled_or_lost_and_only_clear_clears(m0, tmp_path):
    flash_board(m0, program=b"pass")
    run_log(m0, TWO_TAKES)
    path = tmp_path / "readings.csv"
    with Relay(m0.port, damage=0.02) as noisy:
        pull(noisy, tmp_path)
    first = rows_of(path)
    lines = path.read_text().replace("near", "wall").splitlines(keepends=True)
    lines[1:] = [re.sub(r",(\d0\d),", r",\1.0,", line) for line in lines[1:]]
    path.write_text(edited := "".join(lines[:1] + lines[20:]))
    assert "Added nothing" in pull(m0, tmp_path)
    assert path.read_text() == edited

    run_log(m0, TWO_TAKES)  # The same readings, at the same ticks.
    run_log(m0, "add([5], 'x'); log.close()", ("other",))
    pull(m0, tmp_path, "--clear")
    assert path.read_text().startswith(edited)
    assert rows_of(path)[782:] == [[str(int(take) + 2), *rest] for take, *rest in first[1:]]
    assert rows_of(tmp_path / "readings-2.csv") == [["take", "other", "label"], ["1", "5", "x"]]
    assert "nothing to pull" in pull(m0, tmp_path, status=1)
    (kept,) = tmp_path.glob("*.bak")  # The take that was trimmed and relabelled.
    assert rows_of(kept) == first[:401] and kept not in find_files([tmp_path])[0]


def test_no_file_of_the_user_is_lost(m0, tmp_path):
    flash_board(m0, OLD)
    flash_board(m0, NEW, name="rotor")
    run_log(m0, TWO_TAKES)
    for name in ("readings.csv", "model.json"):
        (tmp_path / name).write_text("mine\n")
        pull(m0, tmp_path, "--clear", status=1)
        assert (tmp_path / name).read_text() == "mine\n"
        assert "perceptron_log/1" in board_files(m0)
        (tmp_path / name).unlink()
    NEW.save(tmp_path / "model.json")
    pull(m0, tmp_path)
    pull(m0, tmp_path)
    (aside,) = tmp_path.glob("model-*.json")
    paths = (tmp_path / "model.json", tmp_path / "model_rotor.json", aside)
    assert list(map(load, paths)) == [OLD, NEW, NEW]


@both_filesystems
def test_a_full_disk_stops_only_the_log_and_leaves_room_for_a_flash(kind, start_board):
    board = start_board(kind)
    flash_board(board, program=b"pass")
    fill = """
    rows = 0
    while add([rows] * 50): rows += 1
    log.close()
    print(rows, log.stopped, add([0] * 50), perceptron.logger(["x"]).add([1]))
    """
    rows, *state = run_log(board, fill, ("x",) * 50).split()
    assert int(rows) > 200 and state[:2] == ["True", "False"]
    assert board_files(board)["perceptron_log/1"] // 204 - int(rows) in (1, 2, 3)  # And a header.
    flash_board(board, NEW)
    assert board_answers(board) == answers(NEW)


@both_filesystems
def test_a_disk_that_others_fill_stops_only_the_log(kind, start_board):
    board = start_board(kind)
    flash_board(board, program=b"pass")
    code = """
    for n in range(400): add([n, n])
    try:
        with open("own", "wb") as file:
            while file.write(bytes(1024)) == 1024: file.flush()
    except OSError: pass
    print([add([n, n]) for n in range(2000)][-1], log.close())
    """
    assert run_log(board, code) == "False None\n"
    (take,) = read_log(board_file(board, "perceptron_log/1")).takes
    assert len(take.rows) > 300


REPLAY = """
disk = memoryview(bytearray(262144))
if ROOT != "/":
    vfs.mount(vfs.VfsPosix(), ROOT)
for number, (at, data) in enumerate(WRITES):
    disk[at : at + len(data)] = data
    if number >= FIRST:
        mount()
        try: print(open("perceptron_log/1", "rb").read().hex())
        except OSError: print()
"""


@both_filesystems
def test_power_lost_after_any_write_costs_at_most_a_block(kind, start_board, unix_micropython):
    board = start_board(kind)
    flash_board(board, program=b"pass")
    mount = f"FORMAT, BLOCK, ROOT = {DISKS[kind]}\n{MOUNT}"
    board.put({"boot.py": f"{mount}\n{PRINT_WRITES}"})
    before = writes_in(board.run(PRINT_DISK))
    output = run_log(board, "for n in range(1100): add([n, -n], n // 500); print('row')")
    added = []  # By each write.
    for rows, text in enumerate(output.split("row")):
        added += [rows + 1] * len(writes_in(text))
    inputs = f"WRITES, FIRST = {before + writes_in(output)}, {len(before)}"
    states = unix_micropython.run(f"{inputs}\n{mount}\n{REPLAY}").splitlines()
    assert len(states) == len(added) > 10
    for rows, state in zip(added, states, strict=True):
        log = read_log(bytes.fromhex(state))
        kept = [(take.label, row.cells[0]) for take in log.takes for row in take.rows]
        assert kept == [(str(n // 500), str(n)) for n in range(len(kept))]
        assert (rows - len(kept) - 2) * 12 <= 4096 and not log.is_damaged


def test_slow_readings_are_written_within_five_seconds(m0):
    flash_board(m0, program=b"pass")
    run_log(m0, "for n in range(20): now += 995; add([n, n])")
    m0.press_reset()
    assert len(read_log(board_file(m0, "perceptron_log/1")).takes[0].rows) >= 15


def test_a_damaged_log_gives_what_it_can_and_is_copied(m0, tmp_path):
    flash_board(m0, program=b"pass")
    whole = b'{"log": 1, "sensors": ["x"]}\n' + struct.pack("<i2sifif", ~2, b"up", 7, 1, 9, 2)
    assert not any(read_log(whole[:end]).is_damaged for end in range(len(whole) + 1))
    m0.put({"perceptron_log/1": whole + b"\xaa" * 40, "perceptron_log/notes": "mine"})
    assert "damaged" in pull(m0, tmp_path, "--clear")
    assert rows_of(tmp_path / "readings.csv")[1:] == [["1", "1", "up"], ["1", "2", "up"]]
    assert next(tmp_path.glob("damaged-*")).read_bytes() == whole + b"\xaa" * 40
    assert [name for name in board_files(m0) if "_log/" in name] == ["perceptron_log/notes"]


def logged(*takes, sensors=("x",)):
    """The takes of a board that always starts alike, from (label, rows of readings)."""
    content, now = json.dumps({"log": 1, "sensors": sensors, "us": 5}).encode() + b"\n", 0
    for label, rows in takes:
        content += struct.pack("<i", ~len(label)) + label.encode()
        for row in rows:
            content += struct.pack(f"<i{len(sensors)}f", now := now + 20, *np.atleast_1d(row))
    return read_log(content)[:2]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("a", range(50)), ("a", [0, *range(100, 149)])),
        (("a", range(50)), ("a", [*range(49), 7])),
        (("a", [0]), ("a", range(50))),
        (("a", [0] * 50), ("b", [0] * 50)),
        (("a", [0] * 30), ("a", [0] * 50)),
    ],
    ids=["one equal row", "one other row", "a short take", "another label", "at rest for longer"],
)
def test_the_take_of_a_board_that_started_alike_is_kept(tmp_path, first, second):
    for take in (first, second, first, second):
        assert not merge(*logged(take), tmp_path).unproved
    rows = [[str(n), str(x), label] for n, (label, xs) in enumerate((first, second), 1) for x in xs]
    assert rows_of(tmp_path / "readings.csv")[1:] == rows


@pytest.mark.parametrize(
    "form", ["%M:%S.0", "%d/%m/%Y %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%X.%f"]
)
def test_reformatted_timestamps_double_no_take_and_hide_none(tmp_path, form):
    takes = [("a", range(50)), ("b", [0] * 20), ("b", [0] * 20)]
    path = merge(*logged(*takes[:2]), tmp_path).path
    stamps = re.compile(r"^\d[^,]+", re.MULTILINE)
    path.write_text(
        stamps.sub(lambda x: f"{datetime.fromisoformat(x[0]):{form}}", path.read_text())
    )
    _, added, unproved = merge(*logged(*takes), tmp_path)
    assert (len(added), len(unproved), len(rows_of(path))) == (1, 2, 91)
    assert not merge(*logged(*takes), tmp_path).added


@pytest.mark.parametrize(
    ("sensors", "header", "row"),
    [
        (("model.answer", "x"), ["x", "label", "model.answer"], ["2", "a", "-1"]),
        (("Model.z", "Model.z"), ["label", "Model.z", "Model.z_2"], ["a", "-1", "2"]),
        (("", ""), ["x1", "x2", "label"], ["-1", "2", "a"]),
        (("label", "take"), ["label_2", "take_2", "label"], ["-1", "2", "a"]),
    ],
)
def test_any_name_of_a_column_is_pulled(tmp_path, sensors, header, row):
    merge(*logged(("other", [1])), tmp_path)
    for _ in range(2):
        path, _, unproved = merge(*logged(("a", [[-1, 2]]), sensors=sensors), tmp_path)
        assert rows_of(path) == [["take", *header], ["1", *row]] and not unproved


def test_a_log_that_an_earlier_release_wrote_is_pulled_whole(m0, tmp_path):
    m0.put({"perceptron_log/1": Path(__file__).with_name("log_of_0.2.0.bin").read_bytes()})
    pull(m0, tmp_path, "--clear")
    assert rows_of(tmp_path / "readings.csv") == [["take", "left", "Höhe", "label"]] + [
        [str(take), str(n - 20), "nan" if n == 7 else f"{n / 8:g}", label]
        for take, label in enumerate(("near", "far", ""), 1)
        for n in range(150)
    ]


def test_large_whole_numbers_stay_exact(m0):
    flash_board(m0, program=b"pass")
    rows = "[[473977421 + n, 0.5, -(2**40) - n] if n % 3 else [0, 0.5, None] for n in range(300)]"
    run_log(m0, f"for row in {rows}: add(row)\nlog.close()", ("lat", "x", "count"))
    content = board_file(m0, "perceptron_log/1")
    expected = [tuple(str(x).replace("None", "nan") for x in row) for row in eval(rows)]
    for end in (len(content), *range(200, 260)):
        cells = [row.cells for row in read_log(content[:end]).takes[0].rows]
        assert cells == expected[: len(cells) if end < 260 else None]


# What is on the emulated disk is put on one of a pyboard's size, beside that board's own files.
PYBOARD = """
import perceptron, perceptron_logger, os, uctypes, vfs
perceptron_logger.platform = "pyboard"
FORMAT, BLOCK, ROOT = "VfsFat", 512, "/flash"
disk = memoryview(uctypes.bytearray_at(0x20040000, 224 * BLOCK))
written = lambda *_: None
{mount}
vfs.VfsFat.mkfs(Blocks())
mount()
with open("taken", "wb") as file:
    for _ in range(os.statvfs(ROOT)[3] - 190 + {blocks} + 12): file.write(bytes(BLOCK))
"""


def test_a_pyboards_own_disk_is_logged_to_seldom_and_keeps_room(m0_fat):
    flash_board(m0_fat, NEW)
    blocks = sum(-(-size // 512) for size in board_files(m0_fat).values())
    code = """
    free, sizes, rows = os.statvfs(ROOT)[3], set(), 0
    for _ in range(100):
        now += 995
        add([1, 2])
        sizes.add(os.statvfs(ROOT)[3])
    for _ in range(5):  # Later logs do not eat into the room for a flash.
        while add([1, 2]): rows += 1
        log.close()
        log = perceptron.logger(("x", "y"))
    print(len(sizes), rows, os.statvfs(ROOT)[3] / free)
    """
    before = PYBOARD.format(mount=MOUNT, blocks=blocks + 25)  # With native code.
    sizes, rows, left = map(float, run_log(m0_fat, code, before=before).split())
    assert sizes == 2 and rows > 500 and left > 0.45
