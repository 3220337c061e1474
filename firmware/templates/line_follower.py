"""A line follower that steers by an estimate. Edit FLOOR, read_sensors() and act().

With no model on the board you steer: it drives while you hold a button that is wired to ground,
turns by a knob, and prints the readings and your steering. With a model it drives alone.

    helihubot record -o laps.csv --names left,right,steering --estimate steering --seconds 30
    helihubot train laps.csv -o model.json --estimate steering
"""

import sys

import machine
import perceptron
from rover import LEFT_MOTOR, LEFT_SENSOR, RIGHT_MOTOR, RIGHT_SENSOR, S3_OR_C3, analog

RATE_HZ = 50  # Unless a window was trained at another rate.
SPEED = 0.5  # Of full power, when it drives straight. At most a half.
FLOOR = 12_000  # A sensor reads less beside the line, and more over its edge.
RAILS = 64, 65_472  # A sensor that reads outside these is stuck.
KNOB = 4 if S3_OR_C3 else 28 if sys.platform == "rp2" else 32

button = machine.Pin(5, machine.Pin.IN, machine.Pin.PULL_UP)
motors = [machine.PWM(machine.Pin(x), freq=1000, duty_u16=0) for x in (LEFT_MOTOR, RIGHT_MOTOR)]


def read_sensors() -> "list[float | None]":
    """Return one number per sensor, always in the same order and units. None means dead."""
    readings = analog(LEFT_SENSOR), analog(RIGHT_SENSOR)
    if max(readings) < FLOOR:  # The line is lost.
        return [None, None]
    return [x if RAILS[0] < x < RAILS[1] else None for x in readings]


def act(steering: "float | None") -> None:
    """-1 is hard left and 1 hard right. None means unknown: take the safe action."""
    for motor, side in zip(motors, (1, -1)):
        motor.duty_u16(0 if steering is None else int(65535 * SPEED * (1 + side * steering)))


def show_the_way() -> None:
    pace = perceptron.pacer(None, RATE_HZ)
    while True:
        pace.wait()
        readings, steering = read_sensors(), round(analog(KNOB) / 32768 - 1, 3)
        if button.value():
            act(None)
        else:
            act(steering)
            print(*readings, steering, sep=",")


def follow(model: "perceptron.Model") -> None:
    reporter = perceptron.reporter(model)  # Prints for `helihubot monitor`.
    pace = perceptron.pacer(model, RATE_HZ)
    while True:
        if not pace.wait():  # At another rate than in training, a window misleads.
            model.restart()
            act(None)
        steering = reporter.estimate(read_sensors())
        if steering is not perceptron.PENDING:  # A model with a window answers less often.
            act(steering)


def main() -> None:
    try:
        follow(perceptron.load())
    except perceptron.NoModel:
        show_the_way()
    finally:
        act(None)


if __name__ == "__main__":
    main()
