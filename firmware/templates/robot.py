"""A robot steered by a perceptron. Edit read_sensors() and act().

With no model on the board it prints readings, and with one it drives.

    helihubot record -o readings.csv --label forward --seconds 20
"""

import time

import machine
import perceptron
from rover import LEFT_SENSOR, RIGHT_SENSOR, S3_OR_C3, act, analog

PERIOD_MS = 60  # Unless a window was trained at another rate. An HC-SR04 needs 60 ms to settle.
SONAR_RANGE_MM = 4000
TRIGGER, ECHO = (4, 5) if S3_OR_C3 else (18, 19)


def read_sensors() -> "list[float | None]":
    """Return one number per sensor, always in the same order and units. None means dead."""
    return [analog(LEFT_SENSOR), analog(RIGHT_SENSOR), sonar_mm(TRIGGER, ECHO)]


def sonar_mm(trigger: int, echo: int) -> "int | None":
    """The distance that an ultrasonic sensor such as the HC-SR04 measures, or None.

    An HC-SR04's echo is 5 V, too much for a 3.3 V pin: divide it with 1 and 2 kilohms.
    """
    # A loose wire would float, and could pass for an echo from far away.
    listener = machine.Pin(echo, machine.Pin.IN, machine.Pin.PULL_DOWN)
    if listener.value():  # High before the trigger: the sensor is stuck.
        return None
    pulse = machine.Pin(trigger, machine.Pin.OUT)
    pulse.on()
    time.sleep_us(10)
    pulse.off()
    echo_us = machine.time_pulse_us(listener, 1, SONAR_RANGE_MM * 6)
    if echo_us == -2:  # No pulse began: the sensor is dead or unplugged.
        return None
    if echo_us == -1:  # The pulse outlasted the timeout: nothing is in range.
        return SONAR_RANGE_MM
    return min(echo_us * 343 // 2000, SONAR_RANGE_MM)


def main() -> None:
    act(None)  # A soft reset leaves the pins as they were.
    try:
        model = perceptron.load()
        reporter = perceptron.reporter(model)  # Prints for `helihubot monitor`.
    except perceptron.NoModel:
        model = None
    pace = perceptron.pacer(model, 1000 / PERIOD_MS)
    try:
        while True:
            on_time, readings = pace.wait(), read_sensors()
            if not model:
                print(*readings, sep=",")
                continue
            if not on_time:  # At another rate than in training, a window misleads.
                model.restart()
                act(None)
            label = reporter.classify(readings)
            if label is not perceptron.PENDING:  # A model with a window answers less often.
                act(label)
    finally:
        act(None)


if __name__ == "__main__":
    main()
