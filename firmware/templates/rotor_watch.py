"""Watches a rotor's vibration with an MPU-6050 on I²C. Edit act().

With no model on the board it prints readings. Record the healthy rotor at every normal speed.

    helihubot record -o healthy.csv --names ax,ay,az --label ok --seconds 20
    helihubot train healthy.csv -o model.json --anomaly --window 128
"""

import sys

import machine
import perceptron
from mpu6050 import MPU6050

RATE_HZ = 500  # While recording. A model brings its own.
# So many anomalies in a row raise the alarm. One knock gives up to five, at the default hop.
ANSWERS_TO_ALARM = 6
# An ESP32-S3 or C3 lacks the pins that suit a Pico and a classic ESP32.
S3_OR_C3 = "S3" in sys.implementation._machine or "C3" in sys.implementation._machine

buzzer = machine.Pin(6 if S3_OR_C3 else 22, machine.Pin.OUT)


def act(trouble: "str | None") -> None:
    """None while all is well; else why it is not. Take your robot's own safe action here.

    On a bench that may be to cut the power. In the air it is to land.
    """
    buzzer.value(trouble is not None)


def main() -> None:
    i2c = machine.I2C(0, sda=machine.Pin(4), scl=machine.Pin(5))
    try:
        model = perceptron.load()
    except perceptron.NoModel:
        act(None)
        imu = MPU6050(i2c, RATE_HZ)
        while True:
            print(*imu.read(), sep=",")
    imu = MPU6050(i2c, model.rate_hz or RATE_HZ)  # It paces the loop.
    reporter = perceptron.reporter(model)  # Prints for `helihubot monitor`.
    explainer = perceptron.explainer(model)
    in_a_row = 0
    while True:
        readings = imu.read()
        label = reporter.classify(readings)
        if label is not perceptron.PENDING:
            # "unfamiliar" is the rotor. "missing", "out of range" and "frozen" are the sensor.
            trouble = explainer.why(label, readings)
            if trouble == "unfamiliar" and in_a_row == ANSWERS_TO_ALARM - 1:
                print("Alarm:", explainer.most_off())
            in_a_row = min(in_a_row + 1, ANSWERS_TO_ALARM) if trouble else 0
            act(trouble if in_a_row == ANSWERS_TO_ALARM else None)


if __name__ == "__main__":
    try:
        main()
    finally:
        act("not watching")
