"""A second microcontroller sends readings on a UART, and gets each answer back. Edit act()."""

import time

import machine
import perceptron
from rover import act

SILENCE_MS = 300  # With no readings for so long, the wire is loose: stop.

# UART 0 is an ESP32's REPL.
uart = machine.UART(1, 115200, tx=machine.Pin(4), rx=machine.Pin(5), rxbuf=256)
try:
    act(None)
    server = perceptron.server(uart=uart, rx_bytes=256, on_change=act)
    heard_ms = time.ticks_ms()
    while True:
        if server.poll():
            heard_ms = time.ticks_ms()
        elif time.ticks_diff(time.ticks_ms(), heard_ms) > SILENCE_MS:
            server.restart()  # Calls act(None), and forgets the readings from before the gap.
            heard_ms = time.ticks_ms()
        time.sleep_ms(1)
finally:
    act(None)
