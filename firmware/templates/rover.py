"""Two analogue sensors and two motors. `helihubot init` pastes this into programs that use it."""

import sys

import machine

# On a classic ESP32, keep off pins 1 and 3, which carry the REPL, and 6 to 11, which carry the
# flash: a program that takes them locks you out. An S3 or C3 lacks the pins that suit the others.
S3_OR_C3 = "S3" in sys.implementation._machine or "C3" in sys.implementation._machine
LEFT_SENSOR, RIGHT_SENSOR = (1, 3) if S3_OR_C3 else (26, 27)
LEFT_MOTOR, RIGHT_MOTOR = (6, 7) if S3_OR_C3 else (22, 21)


def act(label: "str | None") -> None:
    """Drive as the label says. None means unknown, or that the robot is not to drive.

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
