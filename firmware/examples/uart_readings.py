"""A second microcontroller sends lines of readings on a UART, and gets each answer back."""

import time

import perceptron
from machine import UART, Pin

SILENCE_MS = 300  # With no readings for so long, the wire is loose: stop.

uart = UART(0, 115200, tx=Pin(0), rx=Pin(1), rxbuf=256)
left_motor, right_motor = Pin(14, Pin.OUT), Pin(15, Pin.OUT)
course: "str | None" = None


def drive(label: "str | None") -> None:
    """None, which means unknown, stops both."""
    left_motor.value(label in ("forward", "right"))
    right_motor.value(label in ("forward", "left"))


def set_course(label: "str | None") -> None:
    global course
    course = label


try:
    drive(None)
    server = perceptron.server(uart=uart, rx_bytes=256, on_change=set_course)
    heard_ms = time.ticks_ms()
    while True:
        if server.poll():
            heard_ms = time.ticks_ms()
            drive(course)
        elif time.ticks_diff(time.ticks_ms(), heard_ms) > SILENCE_MS:
            drive(None)
        time.sleep_ms(1)
finally:
    drive(None)
