"""A cable between laptop and board that can be slow, noisy, overrun or pulled."""

import contextlib
import random
import select
import socket
import threading
import time


class _Direction:
    def __init__(self, relay, seed):
        self._relay = relay
        self._random = random.Random(seed)
        self._until_fault = None
        self._column = self._length = 0
        self._wire_free_at = 0.0
        self.waiting = bytearray()
        self.carried = self.damaged = 0

    def take(self, data):
        if not self.waiting:
            self._wire_free_at = max(self._wire_free_at, time.monotonic())
        self.waiting += b"".join(map(self._through_noise, data)) if self._relay.damage else data

    def due(self):
        """The bytes that have crossed the wire by now."""
        count = len(self.waiting)
        if self._relay.baud:
            per_second = self._relay.baud / 10
            count = max(0, min(count, int((time.monotonic() - self._wire_free_at) * per_second)))
            self._wire_free_at += count / per_second
        data = bytes(self.waiting[:count])
        del self.waiting[:count]
        self.carried += count
        return data

    def _through_noise(self, byte):
        if self._column == 0 and self._random.random() < self._relay.damage:
            self._until_fault = self._random.randrange(max(self._length, 8))
        self._column += 1
        if byte == 10:
            self._length, self._column = self._column, 0
        if self._until_fault is None:
            return bytes([byte])
        self._until_fault -= 1
        if self._until_fault >= 0:
            return bytes([byte])
        self._until_fault = None
        self.damaged += 1
        flipped = byte ^ self._random.choice([*(1 << bit for bit in range(8)), 255, 0x5A])
        return self._random.choice([b"", bytes([flipped]), bytes([byte, byte])])


class Relay:
    """`damage` is the share of lines, each way, with one byte dropped, flipped or doubled.

    With `receiver_bytes` the board empties its buffer every 5 ms, and loses what did not fit.
    """

    def __init__(self, board_port, *, damage=0.0, baud=None, receiver_bytes=None, seed=0):
        self.damage, self.baud = damage, baud
        self.to_board, self.to_laptop = _Direction(self, seed), _Direction(self, seed + 1)
        self.overrun = 0
        self._receiver_bytes = receiver_bytes
        self._board = socket.create_connection(("127.0.0.1", int(board_port.rpartition(":")[2])))
        self._board.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._server = socket.create_server(("127.0.0.1", 0))
        self._number = self._server.getsockname()[1]
        self.port = f"socket://127.0.0.1:{self._number}"
        self._laptop = None
        self._plug_in_at = None
        self._open = True
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._open = False
        self._thread.join()
        for end in (self._laptop, self._server, self._board):
            if end:
                end.close()

    def inject(self, data):
        """Send bytes to the board that the laptop never wrote."""
        self._board.sendall(data)

    def unplug(self, seconds):
        self._plug_in_at = time.monotonic() + seconds

    def _run(self):
        while self._open:
            self._follow_plug()
            busy = self.to_board.waiting or self.to_laptop.waiting
            ends = [end for end in (self._board, self._laptop or self._server) if end]
            for end in select.select(ends, [], [], 0.0003 if busy else 0.02)[0]:
                self._read(end)
            data = self.to_board.due()
            if self._receiver_bytes and data:
                self.overrun += len(data[self._receiver_bytes :])
                data = data[: self._receiver_bytes]
            self._board.sendall(data)
            data = self.to_laptop.due()
            if self._laptop:
                with contextlib.suppress(OSError):
                    self._laptop.sendall(data)
            if self._receiver_bytes:
                time.sleep(0.005)

    def _read(self, end):
        if end is self._server:
            self._laptop = end.accept()[0]
            self._laptop.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return
        data = b""
        with contextlib.suppress(OSError):
            data = end.recv(65536)
        (self.to_laptop if end is self._board else self.to_board).take(data)
        if not data and end is self._laptop:
            end.close()
            self._laptop = None

    def _follow_plug(self):
        if self._plug_in_at is None:
            return
        for end in (self._laptop, self._server):
            if end:
                end.close()
        self._laptop = self._server = None
        if time.monotonic() > self._plug_in_at:
            self._server = socket.create_server(("127.0.0.1", self._number))
            self._plug_in_at = None
