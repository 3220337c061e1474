"""A robot steered by a perceptron. Edit read_sensors() and act().

On a classic ESP32, keep off pins 1 and 3, which carry the REPL, and 6 to 11, which carry the
flash: a program that takes them locks you out.

With no model on the board it prints readings for `helihubot record`. With one it drives.
"""

import sys
import time

import machine
import perceptron

PERIOD_MS = 60  # Keep it the same for recording and driving. An HC-SR04 needs 60 ms to settle.
SONAR_RANGE_MM = 4000
# An ESP32-S3 or C3 lacks the pins that suit a Pico and a classic ESP32.
S3_OR_C3 = "S3" in sys.implementation._machine or "C3" in sys.implementation._machine
LEFT_SENSOR, RIGHT_SENSOR, TRIGGER, ECHO = (1, 3, 4, 5) if S3_OR_C3 else (26, 27, 18, 19)
LEFT_MOTOR, RIGHT_MOTOR = (6, 7) if S3_OR_C3 else (22, 21)


def read_sensors() -> "list[float | None]":
    """Return one number per sensor, always in the same order and units. None means dead."""
    return [analog(LEFT_SENSOR), analog(RIGHT_SENSOR), sonar_mm(TRIGGER, ECHO)]


def act(label: "str | None") -> None:
    """Drive as the label says. None means unknown, or that the program ends.

    Take your robot's own safe action then. This rover stops; a drone would hold or land.
    """
    machine.Pin(LEFT_MOTOR, machine.Pin.OUT).value(label in ("forward", "right"))
    machine.Pin(RIGHT_MOTOR, machine.Pin.OUT).value(label in ("forward", "left"))


def analog(pin: int) -> int:
    """0 to 65535."""
    adc = machine.ADC(machine.Pin(pin))
    if hasattr(adc, "atten"):  # An ESP32 otherwise reads no higher than 1 V.
        adc.atten(adc.ATTN_11DB)
    return adc.read_u16()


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
        reporter = perceptron.reporter(perceptron.load())  # Prints for `helihubot monitor`.
    except perceptron.NoModel:
        reporter = None
    try:
        while True:
            due_ms = time.ticks_add(time.ticks_ms(), PERIOD_MS)
            readings = read_sensors()
            if reporter is None:
                print(*readings, sep=",")
            else:
                label = reporter.classify(readings)
                if label is not perceptron.PENDING:  # A model with a window answers less often.
                    act(label)
            time.sleep_ms(max(0, time.ticks_diff(due_ms, time.ticks_ms())))
    finally:
        act(None)


if __name__ == "__main__":
    main()
