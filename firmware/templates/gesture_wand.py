"""A wand that knows gestures, from an MPU-6050 on I²C. Edit act().

With no model on the board it prints readings. Make each gesture five times in a take, holding
still in between.

    helihubot record -o gestures.csv --names ax,ay,az --label up --seconds 15
    helihubot train gestures.csv -o model.json --events
"""

import sys

import machine
import perceptron
from mpu6050 import MPU6050

RATE_HZ = 100  # Keep it the same for recording and casting.
# An ESP32-S3 or C3 lacks the pins that suit a Pico and a classic ESP32.
S3_OR_C3 = "S3" in sys.implementation._machine or "C3" in sys.implementation._machine

lamp = machine.Pin(6 if S3_OR_C3 else 22, machine.Pin.OUT)


def act(gesture: "str | None") -> None:
    """Called once for each gesture. None is an unfamiliar movement, or a failed reading."""
    if gesture is not None:
        lamp.value(gesture == "up")


def main() -> None:
    imu = MPU6050(machine.I2C(0, sda=machine.Pin(4), scl=machine.Pin(5)), rate_hz=RATE_HZ)
    try:
        reporter = perceptron.reporter(perceptron.load())  # Prints for `helihubot monitor`.
    except perceptron.NoModel:
        reporter = None
    while True:
        readings = imu.read()
        if reporter is None:
            print(*readings, sep=",")
        else:
            gesture = reporter.classify(readings)
            if gesture is not perceptron.PENDING:
                act(gesture)


if __name__ == "__main__":
    main()
