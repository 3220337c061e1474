"""A wand that knows gestures, from an MPU-6050 on I²C. Edit act().

With no model on the board it prints readings. Make each gesture five times in a take, holding
still in between. Then record a minute of everyday handling as `other`.

    helihubot record -o gestures.csv --names ax,ay,az,gx,gy,gz --label up --seconds 15
    helihubot train gestures.csv -o model.json --events
"""

import sys

import machine
import perceptron
from mpu6050 import MPU6050

RATE_HZ = 100  # While recording. A model brings its own.
# An ESP32-S3 or C3 lacks the pins that suit a Pico and a classic ESP32.
S3_OR_C3 = "S3" in sys.implementation._machine or "C3" in sys.implementation._machine

lamp = machine.Pin(6 if S3_OR_C3 else 22, machine.Pin.OUT)


def act(gesture: "str | None") -> None:
    """Called once for each gesture. None is an unfamiliar movement, or a failed reading."""
    if gesture is not None:
        lamp.value(gesture == "up")


def main() -> None:
    i2c = machine.I2C(0, sda=machine.Pin(4), scl=machine.Pin(5))
    try:
        model = perceptron.load()
    except perceptron.NoModel:
        imu = MPU6050(i2c, RATE_HZ, axes=6)
        while True:
            print(*imu.read(), sep=",")
    imu = MPU6050(i2c, model.rate_hz or RATE_HZ, axes=len(model.sensors))  # It paces the loop.
    reporter = perceptron.reporter(model)  # Prints for `helihubot monitor`.
    while True:
        gesture = reporter.classify(imu.read())
        if gesture is not perceptron.PENDING:
            act(gesture)


if __name__ == "__main__":
    main()
