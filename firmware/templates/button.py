"""A robot that records, and learns, with one button. Edit LABELS, read_sensors() and act().

    A short press     chooses the next label, and the LED blinks its number. With a model, driving
                      comes after the last label: one long blink.
    Hold for 1 s      starts what is chosen, a second after you let go, and a press ends it.
                      The LED stays on during a take. Ten quick blinks: the disk is full.
    Hold for 5 s      forgets all lessons.

Wire the button to ground, and the LED through a resistor. A model from `train --teachable` learns
from each take, and all takes are logged.

    helihubot pull -o from_board
"""

import time

import machine
import perceptron
from rover import LEFT_SENSOR, RIGHT_SENSOR, S3_OR_C3, act, analog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SENSORS = ("left", "right")
LABELS = ("forward", "left", "right")
PERIOD_MS = 20  # Unless a window was trained at another rate.
TAKE_MS = 10_000

button = machine.Pin(4, machine.Pin.IN, machine.Pin.PULL_UP)
led = machine.Pin(10 if S3_OR_C3 else 13, machine.Pin.OUT)


def read_sensors() -> "list[float | None]":
    """Return one number for each of SENSORS. None means dead."""
    return [analog(LEFT_SENSOR), analog(RIGHT_SENSOR)]


def blink(times: int, period_ms: int = 400) -> None:
    for level in (1, 0) * times:
        led.value(level)
        time.sleep_ms(period_ms // 2)


def await_release() -> int:
    """How long the button was held, in milliseconds."""
    began_ms = time.ticks_ms()
    time.sleep_ms(30)  # Its contacts bounce.
    while not button.value():
        time.sleep_ms(10)
    time.sleep_ms(30)
    return time.ticks_diff(time.ticks_ms(), began_ms)


def take(label: str, model: "Any", log: "Any", teacher: "Any") -> None:
    led.value(1)
    pace, began_ms = perceptron.pacer(model, 1000 / PERIOD_MS), time.ticks_ms()
    while button.value() and time.ticks_diff(time.ticks_ms(), began_ms) < TAKE_MS:
        readings = read_sensors()
        log.add(readings, label)
        if teacher:
            teacher.show(readings, label)
        pace.wait()
    log.close()
    if teacher:
        teacher.learn()
        teacher.save()
    led.value(0)
    await_release()
    if log.stopped:
        blink(10, 100)


def drive(model: "Any") -> None:
    model.restart()
    pace = perceptron.pacer(model, 1000 / PERIOD_MS)
    while button.value():
        if not pace.wait():  # At another rate than in training, a window misleads.
            model.restart()
            act(None)
        label = model.classify(read_sensors())
        if label is not perceptron.PENDING:  # A model with a window answers less often.
            act(label)
    act(None)
    await_release()


def main() -> None:
    act(None)  # A soft reset leaves the pins as they were.
    model = teacher = None
    try:
        model = perceptron.load()
        teacher = perceptron.teacher(model)
    except (perceptron.NoModel, ValueError):  # Without a teachable model, it only records.
        pass
    log = perceptron.logger(SENSORS)
    chosen, driving = 0, len(LABELS)
    try:
        blink(1)
        while True:
            while button.value():
                time.sleep_ms(10)
            held_ms = await_release()
            if held_ms < 1000:
                chosen = (chosen + 1) % (len(LABELS) + bool(model))
                blink(*((1, 2000) if chosen == driving else (chosen + 1, 400)))
            elif held_ms < 5000:
                time.sleep_ms(1000)  # To take your hand away.
                if chosen == driving:
                    drive(model)
                else:
                    is_known = model and LABELS[chosen] in model.labels
                    take(LABELS[chosen], model, log, teacher if is_known else None)
            elif teacher:
                teacher.forget()
                blink(2, 2000)
    finally:
        act(None)
        led.value(0)
        log.close()


if __name__ == "__main__":
    main()
