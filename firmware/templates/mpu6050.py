"""A driver for the MPU-6050. `helihubot init` pastes this into the programs that use it."""

import time

import machine


class MPU6050:
    """Reads through the chip's queue, so readings stay evenly spaced while the model computes."""

    # Registers.
    SMPLRT_DIV, CONFIG, GYRO_CONFIG, ACCEL_CONFIG, ACCEL_CONFIG_2 = 0x19, 0x1A, 0x1B, 0x1C, 0x1D
    FIFO_EN, USER_CTRL, PWR_MGMT_1, FIFO_COUNT, FIFO_R_W = 0x23, 0x6A, 0x6B, 0x72, 0x74
    # Many modules of this name carry an MPU-6500 or ICM-20689, whose queue holds only so much.
    QUEUE_BYTES = 512
    GAP = 3  # Missing readings stand for those that were lost. A model would bridge fewer.

    def __init__(
        self, i2c: "machine.I2C", rate_hz: float, address: int = 0x68, axes: int = 3
    ) -> None:
        """`address` is 0x69 if the pin AD0 is high. 6 `axes` add the gyroscope."""
        period_ms = round(1000 / rate_hz)
        if not (period_ms <= 256 and abs(period_ms * rate_hz - 1000) < 90):
            raise ValueError("the chip cannot keep %g Hz: record at 100, 200 or 500" % rate_hz)
        if address not in i2c.scan():
            raise OSError("no MPU-6050 at 0x%x: check its power, SDA and SCL" % address)
        self._i2c, self._address, self._period_ms = i2c, address, period_ms
        self._count, self._sample = bytearray(2), bytearray(2 * axes)
        self._readings: "list[int | None]" = [None] * axes
        self._running, self._gap = False, 0

    def read(self) -> "list[int | None]":
        """Wait for the next ax, ay, az, at 2,048 to 1 g, and gx, gy, gz, at 16.4 to 1° a second.

        They are None if the chip is silent, or if readings were lost because the program was slow.
        The list is reused.
        """
        try:
            if not self._gap:
                if not self._running:
                    self._start()
                self._running = self._fetch()
        except OSError:  # A loose wire.
            self._running = False
        if not self._running:
            self._gap = (self._gap + 1) % self.GAP
            time.sleep_ms(self._period_ms)
        for axis in range(len(self._readings)):
            word = self._sample[2 * axis] << 8 | self._sample[2 * axis + 1]
            self._readings[axis] = (word ^ 0x8000) - 0x8000 if self._running else None
        return self._readings

    def _start(self) -> None:
        """Also after any failure, since a chip that lost power has forgotten all this."""
        # Of the filters 1 to 6, the widest that ends below half the rate.
        low_pass = 1 + sum(hz * self._period_ms > 500 for hz in (184, 94, 44, 21, 10))
        self._write(self.PWR_MGMT_1, 0x01)  # Awake, on the gyroscope's steadier clock.
        self._write(self.CONFIG, low_pass)
        self._write(self.ACCEL_CONFIG_2, low_pass)  # Those other chips' accelerometer filter.
        self._write(self.SMPLRT_DIV, self._period_ms - 1)
        self._write(self.ACCEL_CONFIG, 0x18)  # Up to 16 g.
        self._write(self.GYRO_CONFIG, 0x18)  # Up to 2,000° a second.
        self._write(self.FIFO_EN, 0x78 if len(self._readings) == 6 else 0x08)  # What to queue.
        self._write(self.USER_CTRL, 0x00)  # The queue can be emptied only while it is off.
        time.sleep_ms(100)  # The first readings have yet to settle.
        self._write(self.USER_CTRL, 0x04)
        self._write(self.USER_CTRL, 0x40)

    def _write(self, register: int, value: int) -> None:
        self._i2c.writeto_mem(self._address, register, bytes([value]))

    def _waiting(self) -> int:
        self._i2c.readfrom_mem_into(self._address, self.FIFO_COUNT, self._count)
        return self._count[0] << 8 | self._count[1]

    def _fetch(self) -> bool:
        began_ms, size = time.ticks_ms(), len(self._sample)
        while True:
            late = time.ticks_diff(time.ticks_ms(), began_ms) > 2 * self._period_ms + 10
            if self._waiting() >= size:
                self._i2c.readfrom_mem_into(self._address, self.FIFO_R_W, self._sample)
                # A full queue drops part of a sample, which mixes up the axes. Look afterwards,
                # since the program may be held up at any moment before.
                return self._waiting() + size < self.QUEUE_BYTES
            if late:
                return False
