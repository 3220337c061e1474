"""Finding and opening a serial port, with a message of its own for each way that this fails."""

import errno
import os
import re
import socket
import time
from contextlib import suppress

import serial
from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from helihubot.errors import BoardError

_WRITE_TIMEOUT_S = 3.0
# Changing a port's timeout reconfigures it, so it keeps one short timeout and reads repeat.
_READ_SLICE_S = 0.02
_SOCKET_CHUNK = 65536
_RECENT_BYTES = 2000  # Room for a traceback and the banner after it.


class Disconnected(BoardError):
    """The port went away: a pulled cable, or a board that is resetting."""


class Port:
    """An open serial port. Opening it sends nothing and leaves DTR and RTS asserted."""

    def __init__(self, name: str | None = None, baud: int = 115200) -> None:
        self.name = name or _the_only_board()
        self.baud = baud
        self.recent = b""  # The last that was read, to explain a failure.
        self._open()
        self._serial_number = next(
            (port.serial_number for port in _usb_ports(self.name) if port.device == self.name), None
        )

    def __enter__(self) -> "Port":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def read(self, timeout_s: float) -> bytes:
        """Whatever has arrived, as soon as there is any; nothing after `timeout_s`."""
        deadline = time.monotonic() + timeout_s
        data = b""
        try:
            while not data and not self.serial.in_waiting:
                if time.monotonic() >= deadline:
                    return b""
                data = self.serial.read(1)
            data += self._read_waiting()
        except OSError:
            if not data:  # Otherwise the next call reports the disconnect.
                raise self._gone() from None
        self.recent = (self.recent + data)[-_RECENT_BYTES:]
        return data

    def write(self, data: bytes) -> None:
        try:
            self.serial.write(data)
        except serial.SerialTimeoutException:
            raise Disconnected(
                f"the board on {self.name} has stopped reading. Reset it, or plug it in again."
            ) from None
        except OSError:
            raise self._gone() from None

    def reopen(self, timeout_s: float = 0) -> bool:
        """Try for so long to open the port again, under a new name if USB gave the board one."""
        deadline = time.monotonic() + timeout_s
        self.close()
        while True:
            ports = _usb_ports(self.name)
            if self._serial_number and self.name not in (port.device for port in ports):
                same = (port.device for port in ports if port.serial_number == self._serial_number)
                self.name = next(same, self.name)
            with suppress(BoardError):
                self._open()
                return True
            if time.monotonic() >= deadline:
                return False
            time.sleep(_READ_SLICE_S)

    def close(self) -> None:
        if os.name == "nt":
            # Windows drops DTR first, and RTS alone resets an ESP board.
            with suppress(OSError):
                self.serial.rts = False
        with suppress(OSError):
            if connection := getattr(self.serial, "_socket", None):
                connection.close()  # pyserial would sleep for 0.3 s after this.
                self.serial.is_open = False
            self.serial.close()

    def _open(self) -> None:
        try:
            self.transport = _transport(self.name, self.baud)
            self.serial: serial.Serial = self.transport.serial
            self.serial.inter_byte_timeout = None
            self.serial.timeout, self.serial.write_timeout = _READ_SLICE_S, _WRITE_TIMEOUT_S
        except OSError as error:
            raise BoardError(_why_not(self.name, error)) from None
        except (ValueError, TypeError, OverflowError, re.error) as error:
            raise BoardError(
                f"cannot open {self.name}: {error}. Check --port and --baud."
            ) from None
        # FTDI bridges otherwise hold short answers back for 16 ms. Only Linux offers this.
        with suppress(AttributeError, ValueError, NotImplementedError):
            self.serial.set_low_latency_mode(True)
        if connection := getattr(self.serial, "_socket", None):
            # Otherwise TCP holds a short line back until the one before it is acknowledged.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _read_waiting(self) -> bytes:
        if not self.name.startswith("socket://"):
            return self.serial.read(self.serial.in_waiting)
        # A socket only says whether there is something, not how much.
        self.serial.timeout = 0
        try:
            return self.serial.read(_SOCKET_CHUNK)
        finally:
            self.serial.timeout = _READ_SLICE_S

    def _gone(self) -> Disconnected:
        return Disconnected(f"{self.name} was disconnected. Check the cable and the board's power.")


def _usb_ports(wanted: str = "") -> list[ListPortInfo]:
    return [] if "://" in wanted else [p for p in list_ports.comports() if p.vid is not None]


def _listed(ports: list[ListPortInfo]) -> str:
    return "".join(f"\n  {port.device}  {port.description}" for port in sorted(ports))


def _the_only_board() -> str:
    ports = _usb_ports()
    if len(ports) == 1:
        return str(ports[0].device)
    if not ports:
        raise BoardError(
            "no board found. Plug one in with a USB cable that carries data, or give --port."
        )
    raise BoardError(f"several boards are attached. Choose one with --port:{_listed(ports)}")


def _transport(name: str, baud: int) -> SerialTransport:
    """mpremote opens the port, since it knows which USB bridges would reset their board."""
    try:
        # On Windows it takes the name for a pattern, and pyserial adds this prefix where needed.
        return SerialTransport(re.sub(r"(?i)^\\\\\.\\(?=COM)", "", name), baud)
    except TransportError as error:
        serial.serial_for_url(name, baud, exclusive=True).close()  # Raises what mpremote hides.
        raise OSError(str(error)) from None


def _why_not(name: str, error: OSError) -> str:
    # On Windows pyserial gives no errno, only the name of the error, and "denied" means busy.
    if error.errno in (errno.EBUSY, errno.EAGAIN) or "PermissionError(" in str(error):
        return (
            f"{name} is busy: another program has it open. Close Thonny, mpremote or the serial "
            "monitor, then try again."
        )
    if error.errno in (errno.EACCES, errno.EPERM):
        return (
            f"permission denied for {name}. On Linux, add yourself to the port's group "
            "(`sudo usermod -aG dialout $USER`) and log in again."
        )
    if error.errno in (errno.ENOENT, errno.ENXIO, errno.ENODEV) or "NotFoundError(" in str(error):
        attached = _listed(_usb_ports())
        advice = f"Attached now:{attached}" if attached else "Plug the board in, and check --port."
        return f"port {name} does not exist: not found. {advice}"
    if isinstance(error.__context__, ConnectionRefusedError):
        return (
            f"nothing listens at {name}. Start `helihubot simulate` or the board's Wi-Fi program, "
            "and use the port it prints."
        )
    return f"cannot open {name} as a serial port ({error}). Check --port."
