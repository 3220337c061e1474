"""Stands in for `machine` on MicroPython: scripted sensors, and motors that take notes.

A test fills `script`. When that runs out, the next reading acts as Ctrl-C.
"""

script = {}  # By pin number, or "uart": what each read returns in turn.
courses = []  # (left, right) each time that they change
sent = bytearray()
_levels = {14: 1, 15: 1}  # As an earlier program left them.


def _next(source):
    if not script[source]:
        raise KeyboardInterrupt
    value = script[source].pop(0)
    if isinstance(value, Exception):
        raise value
    return value


class Pin:
    IN, OUT = 0, 1

    def __init__(self, number, mode=IN):
        self.number = number

    def value(self, level):
        _levels[self.number] = int(level)
        course = _levels[14], _levels[15]
        if self.number == 15 and courses[-1:] != [course]:  # The programs set the right one last.
            courses.append(course)

    def on(self):
        self.value(1)

    def off(self):
        self.value(0)


class ADC:
    def __init__(self, pin):
        self.pin = pin

    def read_u16(self):
        return _next(self.pin.number)


def time_pulse_us(pin, level, timeout_us):
    return _next(pin.number)


class UART:
    def __init__(self, *arguments, **options):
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
