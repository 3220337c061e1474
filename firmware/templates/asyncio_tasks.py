"""One asyncio task steers, and another answers a laptop on USB. Edit steer() and act()."""

import asyncio

import perceptron
from rover import LEFT_SENSOR, RIGHT_SENSOR, act, analog


async def steer() -> None:
    model = perceptron.load()
    pace = perceptron.pacer(model, rate_hz=50)
    while True:
        await asyncio.sleep_ms(max(pace.spare_us() // 1000, 0))
        if not pace.wait():  # At another rate than in training, a window misleads.
            model.restart()
            act(None)
        label = model.classify([analog(LEFT_SENSOR), analog(RIGHT_SENSOR)])
        if label is not perceptron.PENDING:
            act(label)


async def main() -> None:
    # The server loads a model of its own, so the laptop's readings stay out of the robot's window.
    await asyncio.gather(steer(), perceptron.server().run_async())


try:
    act(None)
    asyncio.run(main())
finally:
    act(None)
