"""A second microcontroller sends lines of readings on a UART, and gets each answer back."""

import sys
import time

import perceptron
from machine import UART, Pin

SILENCE_MS = 300  # With no readings for so long, the wire is loose: stop.
# An ESP32-S3 or C3 lacks the pins that suit a Pico and a classic ESP32.
S3_OR_C3 = "S3" in sys.implementation._machine or "C3" in sys.implementation._machine
MOTOR_PINS = (6, 7) if S3_OR_C3 else (22, 21)

uart = UART(1, 115200, tx=Pin(4), rx=Pin(5), rxbuf=256)  # UART 0 is an ESP32's REPL.
left_motor, right_motor = [Pin(pin, Pin.OUT) for pin in MOTOR_PINS]


def drive(label: "str | None") -> None:
    """None means unknown, and calls for the robot's own safe action. This rover stops."""
    left_motor.value(label in ("forward", "right"))
    right_motor.value(label in ("forward", "left"))


try:
    drive(None)
    server = perceptron.server(uart=uart, rx_bytes=256, on_change=drive)
    heard_ms = time.ticks_ms()
    while True:
        if server.poll():
            heard_ms = time.ticks_ms()
        elif time.ticks_diff(time.ticks_ms(), heard_ms) > SILENCE_MS:
            server.restart()  # Calls drive(None), and forgets the readings from before the gap.
            heard_ms = time.ticks_ms()
        time.sleep_ms(1)
finally:
    drive(None)
