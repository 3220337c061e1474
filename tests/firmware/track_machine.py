"""Stands in for `machine` and `time` on MicroPython: a rover on a taped line, and its driver.

Time passes only in sleeps, and `robot.end_s` acts as Ctrl-C. Lengths are in metres, and right is
positive.
"""

import math

# Length and curvature: straights, and bends of 25 to 60 cm radius.
TRACK = ((0.4, 0), (0.6, 2.5), (0.3, 0), (0.5, -4), (0.7, 1.7), (0.3, -2.5), (0.4, 4), (0.6, -1.7))
FULL_SPEED, WHEELBASE, MOTOR_LAG_S = 0.6, 0.12, 0.06
SENSORS_AHEAD, SENSORS_APART, SENSOR_BLUR = 0.07, 0.024, 0.012
STEP_S = 0.01


class Robot:
    def __init__(self, seed, end_s, offset=0.0, mirrored=False):
        self.seed, self.end_s, self.turning = seed, end_s, -1 if mirrored else 1
        self.offset, self.heading, self.along, self.wobble = offset, 0.0, 0.0, 0.0
        self.duties, self.speeds = [0, 0], [0.0, 0.0]
        self.now_us = self.steps = 0
        self.sums, self.steering, self.lost = [0.0, 0.0], 0.0, False

    def noise(self):
        """Of spread 1, and the same on any Python."""
        self.seed = (self.seed * 75 + 74) % 65537
        return (self.seed / 32768 - 1) * 1.73

    def nose(self):
        return self.offset + SENSORS_AHEAD * math.sin(self.heading)

    def sense(self, side):
        distance = (self.nose() + side * SENSORS_APART / 2) / SENSOR_BLUR
        return int(9000 + 45000 * math.exp(-distance * distance / 2) + 400 * self.noise())

    def knob(self):
        """The driver steers towards the line, with an unsteady hand."""
        self.wobble += 0.1 * (0.25 * self.noise() - self.wobble)
        return int(32768 * (1 + min(max(self.wobble - 35 * self.nose(), -1), 0.999)))

    def sleep_us(self, us):
        self.now_us += us
        while self.steps * STEP_S * 1e6 < self.now_us:
            self.step()

    def step(self):
        self.steps += 1
        if self.steps * STEP_S > self.end_s:
            raise KeyboardInterrupt
        for j in (0, 1):
            wanted = FULL_SPEED * self.duties[j] / 65535
            self.speeds[j] += (wanted - self.speeds[j]) * STEP_S / MOTOR_LAG_S
        (left, right), along = self.speeds, self.along % sum(length for length, _ in TRACK)
        for length, curvature in TRACK:
            along -= length
            if along < 0:
                bend = self.turning * curvature
                break
        step = (left + right) / 2 * STEP_S
        self.heading += (left - right) / WHEELBASE * STEP_S - bend * step
        self.offset += step * math.sin(self.heading)
        self.along += step
        steering = (self.duties[0] - self.duties[1]) / 65535
        self.sums[0] += self.nose() ** 2
        self.sums[1] += abs(steering - self.steering)
        self.steering, self.lost = steering, self.lost or abs(self.nose()) > 0.04

    def figures(self):
        return {
            "metres": self.along,
            "off_mm": 1000 * math.sqrt(self.sums[0] / self.steps),
            "steering_per_s": self.sums[1] / self.end_s,
            "lost": self.lost,
        }


robot = Robot(0, 0)
held = True  # The button.


class time:
    ticks_us = lambda: robot.now_us  # noqa: E731
    ticks_ms = lambda: robot.now_us // 1000  # noqa: E731
    ticks_add = lambda ticks, more: ticks + more  # noqa: E731
    ticks_diff = lambda later, earlier: later - earlier  # noqa: E731
    sleep_us = lambda us: robot.sleep_us(us)  # noqa: E731
    sleep_ms = lambda ms: robot.sleep_us(1000 * ms)  # noqa: E731


class Pin:
    IN = PULL_UP = None

    def __init__(self, number, *_):
        self.number = number

    def value(self):
        return not held


class ADC:
    def __init__(self, pin):
        self.side = {26: -1, 27: 1, 32: 0}[pin.number]

    def read_u16(self):
        return robot.sense(self.side) if self.side else robot.knob()


class PWM:
    def __init__(self, pin, freq, duty_u16):
        self.side = (22, 21).index(pin.number)

    def duty_u16(self, duty):
        assert 0 <= duty <= 65535
        robot.duties[self.side] = duty
