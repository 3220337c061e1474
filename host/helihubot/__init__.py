"""Train a perceptron on the laptop; run it exactly, in integers, on a MicroPython robot."""

from importlib import import_module

__version__ = "0.3.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helihubot.errors import HelihubotError
    from helihubot.learn.conversion import convert
    from helihubot.learn.estimators import Adaline, Perceptron
    from helihubot.learn.training import train
    from helihubot.model.model import Model, load

__all__ = ["Adaline", "HelihubotError", "Model", "Perceptron", "convert", "load", "train"]

# Imported on first use, so that commands that only talk to a board start without NumPy or Numba.
_HOMES = {
    "Adaline": "learn.estimators",
    "HelihubotError": "errors",
    "Model": "model.model",
    "Perceptron": "learn.estimators",
    "convert": "learn.conversion",
    "load": "model.model",
    "train": "learn.training",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'helihubot' has no attribute {name!r}")
    return getattr(import_module(f"helihubot.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
