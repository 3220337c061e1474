"""Stands in for `machine` on MicroPython: scripted sensors, and motors that take notes.

A test fills `script`. When that runs out, the next reading acts as Ctrl-C.
"""

import time

script = {}  # By pin number, or "uart" or "mpu": what each read returns in turn.
courses = []  # (left, right) each time that they change
sent = bytearray()
signals = []  # The level of pin 22 each time that it changes
_LEFT, _RIGHT = 22, 21
_levels = {_LEFT: 1, _RIGHT: 1}  # As an earlier program left them.
# A classic ESP32's REPL, flash and PSRAM, and the pins that it reads or drives while it boots.
_ESP32_RESERVED = (1, 3, 6, 7, 8, 9, 10, 11, 16, 17, 0, 2, 12, 14, 15)

pins = [n for n in range(40) if n not in _ESP32_RESERVED]  # That a program may use.


def _next(source):
    if not script[source]:
        raise KeyboardInterrupt
    value = script[source].pop(0)
    if isinstance(value, Exception):
        raise value
    return value


class Pin:
    IN, OUT, PULL_DOWN = 0, 1, 2

    def __init__(self, number, mode=IN, pull=None):
        assert number in pins, number
        self.number, self.pull = number, pull

    def value(self, level=None):
        if level is None:
            return script[self.number][:1] == ["stuck"] and _next(self.number)
        _levels[self.number] = int(level)
        if self.number == _LEFT and signals[-1:] != [int(level)]:
            signals.append(int(level))
        course = _levels[_LEFT], _levels[_RIGHT]
        if self.number == _RIGHT and courses[-1:] != [course]:  # The programs set it last.
            courses.append(course)

    def on(self):
        self.value(1)

    def off(self):
        self.value(0)


class PWM:
    def __init__(self, pin, freq, duty_u16):
        self.duty_u16 = int


class PicoADC:
    def __init__(self, pin):
        self.pin = pin

    def read_u16(self):
        return _next(self.pin.number)


class ADC(PicoADC):
    """An ESP32's, which saturates at about a third of the supply until it is attenuated."""

    ATTN_11DB = 3
    _highest = 20000

    def atten(self, attenuation):
        assert attenuation == self.ATTN_11DB
        self._highest = 65535

    def read_u16(self):
        return min(super().read_u16(), self._highest)


def time_pulse_us(pin, level, timeout_us):
    echo = _next(pin.number)
    if echo == "unplugged":  # The pin may float high.
        return -2 if pin.pull == Pin.PULL_DOWN else -1
    if echo == "slow":
        time.sleep_ms(500)
    return -1 if echo in ("stuck", "slow") else echo


class UART:
    def __init__(self, number, *arguments, **options):
        assert number != 0, "an ESP32's REPL"
        self._waiting = b""

    def any(self):
        self._waiting += _next("uart")
        return len(self._waiting)

    def read(self, count):
        data, self._waiting = self._waiting[:count], self._waiting[count:]
        return data

    def write(self, data):
        sent.extend(data)
        return len(data)

    def txdone(self):
        return True


class I2C:
    """A bus with an MPU-6050, as its register map describes the registers that are used here.

    Its script holds (ax, ay, az) in g, perhaps with (gx, gy, gz) in degrees a second,
    "unplugged" for one failed transfer, "brownout", and two stalls that fill the queue:
    "overflow" before its length is read, "late overflow" just after.
    """

    queue_bytes = 1024

    def __init__(self, number, sda, scl):
        self._power_up()

    def _power_up(self):
        self.registers = bytearray(128)
        self.registers[0x6B] = 0x40  # Asleep.
        self._queue = b""
        self._just_read = self._stalls = False

    def scan(self):
        return [0x68] if "mpu" in script else []

    def writeto_mem(self, address, register, data):
        assert address == 0x68 and register in (0x19, 0x1A, 0x1B, 0x1C, 0x1D, 0x23, 0x6A, 0x6B)
        [value] = data
        if register == 0x6A and value & 0x04 and not (value | self.registers[0x6A]) & 0x40:
            self._queue = b""
        self.registers[register] = value

    def rate_hz(self):
        return (1000 if 0 < self.registers[0x1A] & 7 < 7 else 8000) / (1 + self.registers[0x19])

    def bandwidth_hz(self):
        return (260, 184, 94, 44, 21, 10, 5)[self.registers[0x1A] & 7]

    def readfrom_mem_into(self, address, register, buffer):
        assert address == 0x68 and register in (0x72, 0x74)
        if register == 0x74:
            if self._stalls:
                self._overflow()
            count, self._just_read = len(buffer), True
            assert count <= len(self._queue)
            buffer[:], self._queue = self._queue[:count], self._queue[count:]
            return
        queueing = self.registers[0x6A] & 0x40 and self.registers[0x23] in (0x08, 0x78)
        is_due, self._just_read = not (self._queue or self._just_read), False
        if queueing and not self.registers[0x6B] & 0x40 and is_due:
            self._measure(_next("mpu"))
        buffer[:] = len(self._queue).to_bytes(2, "big")

    def _overflow(self):
        self._queue, self._stalls = (b"xxyyzz" * 200)[-self.queue_bytes :], False

    def _measure(self, event):
        if event == "unplugged":
            raise OSError(5)
        if event == "brownout":
            self._power_up()
        elif event == "overflow":
            self._overflow()
        elif event == "late overflow":
            self._queue, self._stalls = bytes(24), True
        else:
            steps_to_a_g = 16384 >> (self.registers[0x1C] >> 3 & 3)
            steps = [g * steps_to_a_g for g in event[:3]]
            if self.registers[0x23] == 0x78:
                full_scale = 250 << (self.registers[0x1B] >> 3 & 3)
                steps += [turn * 32768 / full_scale for turn in event[3:] or (0, 0, 0)]
            for value in steps:
                self._queue += (round(value) & 0xFFFF).to_bytes(2, "big")
