"""A flash that is cut off, or runs out of room, leaves the old model or the new one."""

import ast
import base64
import contextlib
import random
import re

import pytest

from helihubot.board.flash.flashing import flash
from helihubot.board.ports import Disconnected, Port
from helihubot.errors import BoardError
from tests.emulator.boards import CortexM0, CortexM0Fat
from tests.host.board.flash_support import (
    NEW,
    OLD,
    READINGS,
    answers,
    board_answers,
    board_files,
    by_hand,
    flash_board,
    named_model,
)

DISKS = {CortexM0: ("VfsLfs2", 1024, "/"), CortexM0Fat: ("VfsFat", 512, "/flash")}
both_filesystems = pytest.mark.parametrize("kind", DISKS)

# Mounts `disk`, and tells `written` of every write.
MOUNT = """
import os, vfs
class Blocks:
    def readblocks(self, block, data, at=0):
        at += block * BLOCK
        data[:] = disk[at : at + len(data)]
    def writeblocks(self, block, data, at=0):
        at += block * BLOCK
        disk[at : at + len(data)] = data
        written(at, data)
    def ioctl(self, op, _):
        return {4: len(disk) // BLOCK, 5: BLOCK}.get(op, 0)
def mount():
    vfs.umount(ROOT)
    vfs.mount(getattr(vfs, FORMAT)(Blocks()), ROOT)
    os.chdir(ROOT)
"""
PRINT_WRITES = """
import binascii, uctypes
disk = memoryview(uctypes.bytearray_at(0x20040000, 262144))
def written(at, data):
    print("<%d %s>" % (at, binascii.b2a_base64(data).decode().strip()))
mount()
"""
PRINT_DISK = """
for at in range(0, len(disk), 512):
    if any(disk[at : at + 512]):
        written(at, disk[at : at + 512])
"""
REPLAY = """
import sys
disk = memoryview(bytearray(262144))
if ROOT != "/":
    vfs.mount(vfs.VfsPosix(), ROOT)
for number, (at, data) in enumerate(WRITES):
    disk[at : at + len(data)] = data
    if number >= FIRST:
        mount()
        sys.modules.clear()
        sys.path[:] = [""]
        model = __import__("perceptron").load()
        print([model.classify(readings) for readings in READINGS])
"""


class Tapped(Port):
    """Keeps what the board prints, and loses its cable after `limit` bytes."""

    def __init__(self, name, limit=10**9):
        super().__init__(name)
        self.limit, self.sent, self.heard = limit, 0, b""

    def read(self, timeout_s):
        data = super().read(timeout_s)
        self.heard += data
        return data

    def reopen(self, timeout_s):
        raise Disconnected("cut for good")

    def write(self, data):
        super().write(data[: self.limit - self.sent])
        self.sent += len(data)
        if self.sent >= self.limit:
            raise Disconnected("cut")


def writes_in(output):
    found = re.findall(r"<(\d+) ([\w+/=]+)>", output)
    return [(int(at), base64.b64decode(data)) for at, data in found]


@both_filesystems
@pytest.mark.parametrize("old_by_hand", [False, True])
def test_power_lost_after_any_block_write(kind, old_by_hand, start_board, unix_micropython):
    """The board prints its writes. Each state of the disk is then mounted and its model run."""
    board = start_board(kind)
    if old_by_hand:
        board.put(by_hand(OLD))
    else:
        flash_board(board, OLD)
    mount = f"FORMAT, BLOCK, ROOT = {DISKS[kind]}\n{MOUNT}"
    board.put({"boot.py": f"{mount}\n{PRINT_WRITES}"})
    before = writes_in(board.run(PRINT_DISK))
    with Tapped(board.port) as port:
        flash(port, NEW, backups=unix_micropython.folder)
    writes = before + writes_in(port.heard.decode("latin-1"))

    inputs = f"WRITES, FIRST, READINGS = {writes}, {len(before) - 1}, {READINGS}"
    output = unix_micropython.run(f"{inputs}\n{mount}\n{REPLAY}")
    states = list(map(ast.literal_eval, output.splitlines()))
    switch = states.index(answers(NEW))
    assert 5 < switch < len(states) - 1
    assert states == [answers(OLD)] * switch + [answers(NEW)] * (len(states) - switch)


@both_filesystems
def test_cable_pulled_at_any_byte(kind, start_board):
    board = start_board(kind)
    flash_board(board, OLD)
    with Tapped(board.port) as port:
        flash(port, NEW)
    clean = board_files(board)

    chance, installed, outcomes = random.Random(1), NEW, set()
    limits = [chance.randrange(1, port.sent) for _ in range(3)]
    limits += [port.sent - chance.randrange(1, 1500) for _ in range(3)]  # Around the switch.
    for limit in limits:
        wanted = named_model(f"cut{limit}")
        with Tapped(board.port, limit) as port, contextlib.suppress(Disconnected):
            flash(port, wanted)
        found = board_answers(board)
        assert found in (answers(installed), answers(wanted))
        outcomes.add(found == answers(wanted))
        installed = wanted if found == answers(wanted) else installed
    assert outcomes == {False, True}

    flash_board(board, NEW)
    assert board_answers(board) == answers(NEW)
    assert sorted(board_files(board).values()) == sorted(clean.values())


@both_filesystems
def test_first_flash_cut_off_is_taken_up_where_it_stopped(kind, start_board):
    whole = flash_board(start_board(kind), NEW).sent_bytes
    board = start_board(kind)
    with Tapped(board.port, whole) as port, pytest.raises(Disconnected):
        flash(port, NEW)
    assert 0 < flash_board(board, NEW).sent_bytes < whole
    assert board_answers(board) == answers(NEW)


@pytest.mark.slow
@both_filesystems
def test_filesystem_fills_up_at_any_point(kind, start_board):
    board = start_board(kind)
    flash_board(board, OLD)
    board.run(
        """
        import os
        zeros = memoryview(bytes(16000))
        os.mkdir("logs")
        count = 0
        for size in (16000, 4000, 500):
            try:
                while size == 500 or os.statvfs("")[0] * os.statvfs("")[3] > size + 16000:
                    with open("logs/%03d" % count, "wb") as file:
                        if file.write(zeros[:size]) < size:
                            break
                    count += 1
            except OSError:
                pass
        """,
        reset=True,
    )
    refusals = 0
    while True:
        files = board_files(board)
        try:
            flash_board(board, NEW)
            break
        except BoardError as error:
            assert "filesystem is full, so it keeps what it had" in str(error)
        refusals += 1
        assert board_answers(board) == answers(OLD)
        assert board_files(board) == files
        board.run("import os; os.remove('logs/' + max(os.listdir('logs')))")
    assert refusals > 1
    assert board_answers(board) == answers(NEW)


@pytest.mark.parametrize("packed", [True, False])
def test_a_file_that_arrives_damaged_is_sent_again_or_never_used(m0, packed):
    class Noisy(Port):
        faults = 1000

        def write(self, data):
            if self.faults and re.fullmatch(rb"[\w+/]{100,}", data):  # The middle of a file.
                self.faults -= 1
                data = data.swapcase()
            super().write(data)

    if not packed:
        m0.put({"boot.py": "import sys\nsys.modules['deflate'] = sys"})
    flash_board(m0, OLD)
    with Noisy(m0.port) as port, pytest.raises(BoardError, match="could not write"):
        flash(port, NEW)
    assert board_answers(m0) == answers(OLD)
    with Noisy(m0.port) as port:
        port.faults = 1
        flash(port, NEW)
    assert port.faults == 0 and board_answers(m0) == answers(NEW)
