"""Under asyncio, one task steers from two analogue sensors and another answers a laptop on USB."""

import asyncio
import sys

import perceptron
from machine import ADC, Pin

# An ESP32-S3 or C3 lacks the pins that suit a Pico and a classic ESP32.
S3_OR_C3 = "S3" in sys.implementation._machine or "C3" in sys.implementation._machine
SENSOR_PINS, MOTOR_PINS = ((1, 3), (6, 7)) if S3_OR_C3 else ((26, 27), (22, 21))

sensors = [ADC(Pin(pin)) for pin in SENSOR_PINS]  # In the order of the training file's columns.
for sensor in sensors:
    if hasattr(sensor, "atten"):  # An ESP32 otherwise reads no higher than 1 V.
        sensor.atten(sensor.ATTN_11DB)
left_motor, right_motor = [Pin(pin, Pin.OUT) for pin in MOTOR_PINS]


def drive(label: "str | None") -> None:
    """None means unknown, and calls for the robot's own safe action. This rover stops."""
    left_motor.value(label in ("forward", "right"))
    right_motor.value(label in ("forward", "left"))


async def steer() -> None:
    model = perceptron.load()
    while True:
        label = model.classify([sensor.read_u16() for sensor in sensors])
        if label is not perceptron.PENDING:
            drive(label)
        await asyncio.sleep_ms(20)


async def main() -> None:
    # The server loads a model of its own, so the laptop's readings stay out of the robot's window.
    await asyncio.gather(steer(), perceptron.server().run_async())


try:
    drive(None)
    asyncio.run(main())
finally:
    drive(None)
