"""Column names: the ones that we give, and how the user's are matched."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from helihubot.errors import DataError

_LABEL_NAMES = ("label", "labels", "class", "klasse", "target", "ziel", "category", "kategorie")
MODEL_PREFIX = "model."
# Hints for the few cases in which the values of a sensor and of a label are alike.
_SWITCH_WORDS = "bumper bump button btn switch touch contact limit pir ir line taster schalter"
_SENSOR_WORDS = (
    f"{_SWITCH_WORDS} sensor adc pin distance dist range sonar light lux temp temperature humidity"
    " pressure tilt angle speed voltage current accel acc gyro front left right rear back abstand"
    " helligkeit neigung temperatur feuchte druck cm mm lx deg pa hpa"
)
_OUTPUT_WORDS = "is turn go action command state status mode code type class label"
# The parts into which people split their data.
SPLIT = r"(?i:(train(?:ing)?)|(test(?:ing)?)|(val(?:id(?:ation)?)?))"
_INSTRUMENTS = ("accelerometer", "gyroscope", "magnetometer")
_DOCUMENT = re.compile(
    r"(?i)(?:licen[cs]e|readme|liesmich|copying|changelog|makefile|metadata)\b|notes?(?:\.txt|$)"
)


def default_names(count: int) -> tuple[str, ...]:
    """Names for sensors that have none."""
    return tuple(f"x{number}" for number in range(1, count + 1))


def loose(name: str) -> str:
    """What is left of a name when case and spacing do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def words(name: str) -> list[str]:
    """The words of `Time (ms)`, `time_ms` or `timeMs`, in lower case."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def has_word(name: str, among: str) -> bool:
    return not {*words(name)}.isdisjoint(among.split())


def is_sensor_name(name: str) -> bool:
    return has_word(name, _SENSOR_WORDS) and not has_word(name, _OUTPUT_WORDS)


def is_switch_name(name: str) -> bool:
    return has_word(name, _SWITCH_WORDS) and is_sensor_name(name)


def has_names(names: Sequence[str]) -> bool:
    """Whether anyone named these sensors, or they are only x1, x2 or column3."""
    return not all(re.fullmatch(r"|(?:x|column)[0-9]+", name) for name in names)


def is_model_output(name: str) -> bool:
    return name.lower().startswith(MODEL_PREFIX)


def match_names(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Where each wanted name stands in `names`. An exact match goes before a loose one."""
    exact = {name: index for index, name in enumerate(names)}
    spare = {loose(name): exact[name] for name in reversed(names) if name not in wanted}
    return [exact[name] if name in exact else spare.pop(loose(name), None) for name in wanted]


def columns_for(wanted: Sequence[str], sensors: Sequence[str]) -> list[int]:
    """Where a model's sensors stand in a reading: by name, or in order if either has no names."""
    columns = match_names(wanted, sensors)
    unnamed = default_names(len(wanted))
    if None not in columns and (len(sensors) == len(wanted) or tuple(wanted) != unnamed):
        return [column for column in columns if column is not None]
    if len(sensors) == len(wanted) and unnamed in (tuple(wanted), tuple(sensors)):
        return list(range(len(wanted)))
    raise DataError(
        f"the model takes {len(wanted)} sensors ({listing(wanted)}), but the readings have "
        f"{len(sensors)} ({listing(sensors)}). Check the model and the names of the columns."
    )


def distinct(names: Sequence[str]) -> tuple[str, ...]:
    """Number the repeats: x, x becomes x, x_2. Empty names stay empty."""
    result: dict[str | int, str] = {}
    copies: Counter[str] = Counter()
    for position, name in enumerate(names):
        unique = name
        while unique in result:
            copies[name] += 1
            unique = f"{name}_{copies[name] + 1}"
        result[unique or position] = unique
    return tuple(result.values())


def listing(items: Sequence[object], most: int = 8) -> str:
    """A list for a message, cut short where it is long."""
    texts = (item[:80] if isinstance(item, str) else str(item) for item in items[:most])
    shown = ", ".join(texts).replace("\n", "\\n")
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def is_label_name(name: str) -> bool:
    return loose(name) in _LABEL_NAMES


def is_label_column(name: str, position: int, given: str | None) -> bool:
    """By its name, or by what was `given` to --label."""
    return is_label_name(name) or (
        given is not None and loose(given) in (loose(name), str(position))
    )


def is_model(start: str) -> bool:
    """Whether a file that begins so is one of our models, whole or not."""
    return start.lstrip().startswith("{") and '"helihubot-model"' in start


def is_instrument(word: str) -> bool:
    """Whether this is short for a part of an IMU, as `A`, `acc` and `Gyro` are."""
    return bool(word) and any(name.startswith(word.lower()) for name in _INSTRUMENTS)


def split_named(name: str) -> str:
    """`training`, `testing` or `validation`, if this is a word for one."""
    found = re.fullmatch(SPLIT, name)
    return ("", "training", "testing", "validation")[found.lastindex or 0] if found else ""


def is_document(name: str) -> bool:
    """Whether a file or worksheet of this name tells about the data, and holds none."""
    return bool(_DOCUMENT.match(name))
