"""Sends readings over Wi-Fi. Edit NETWORK, PASSWORD and step().

It prints the --port for `helihubot record`. Anyone on the network can read along, but nobody can
send commands. Put the robot's own work in step(). A timer runs that, since a Pico W may wait 10 s
to send, even on a socket that does not block.
"""

import socket
import sys
import time
from collections import deque

import machine
import network

NETWORK, PASSWORD = "workshop", "change me"
PORT = 8266
PERIOD_MS = 20
MOST_WAITING = 25  # Lines. They get the time of their arrival, so old ones are of no use.
IS_PICO = sys.platform == "rp2"
S3_OR_C3 = "S3" in sys.implementation._machine or "C3" in sys.implementation._machine
# An ESP32 can read only the pins of its first converter while its Wi-Fi is on.
SENSOR_PINS = (26, 27) if IS_PICO else (1, 3) if S3_OR_C3 else (32, 33)

sensors = [machine.ADC(machine.Pin(pin)) for pin in SENSOR_PINS]
for sensor in sensors:
    if hasattr(sensor, "atten"):  # An ESP32 otherwise reads no higher than 1 V.
        sensor.atten(sensor.ATTN_11DB)
waiting: "deque[str]" = deque((), MOST_WAITING)  # noqa: RUF037 (MicroPython takes no keywords.)


def step(timer: object) -> None:
    readings = [sensor.read_u16() for sensor in sensors]
    waiting.append(",".join(map(str, readings)) + "\n")


def next_lines() -> bytes:
    """Where readings were dropped, missing ones stand, so that no window spans the gap."""
    gap = ",".join(["None"] * len(sensors)) + "\n"
    lines = [gap] * 3 if len(waiting) == MOST_WAITING else []
    while waiting:
        lines.append(waiting.popleft())
    return "".join(lines).encode()


def send(listener: socket.socket) -> None:
    laptop, unsent = None, b""
    while True:
        time.sleep_ms(PERIOD_MS // 2)
        try:
            newcomer = listener.accept()[0]
            newcomer.setblocking(False)
            if laptop:
                laptop.close()
            laptop, unsent = newcomer, b""
        except OSError:  # Nobody is calling.
            pass
        unsent = unsent or next_lines()
        try:
            unsent = unsent[laptop.write(unsent) or 0 :] if laptop and unsent else b""
        except OSError:
            if laptop:
                laptop.close()
            laptop = None


wlan = network.WLAN(network.STA_IF)
wlan.active(True)
wlan.connect(NETWORK, PASSWORD)
while not wlan.isconnected():
    time.sleep_ms(100)
address = wlan.ifconfig()[0]

server = socket.socket()
server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
server.bind(socket.getaddrinfo(address, PORT)[0][-1])
server.listen(1)
server.setblocking(False)
print("socket://%s:%d" % (address, PORT))

timer = machine.Timer(-1 if IS_PICO else 0)
timer.init(period=PERIOD_MS, callback=step)
try:
    send(server)
finally:
    timer.deinit()
