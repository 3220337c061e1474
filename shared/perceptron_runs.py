"""Notices a frozen sensor: a run of equal readings that is far longer than any in training.

The same source runs as bytecode, as viper and under Numba. The runs are one array of 32-bit
integers: the fields below, then a record for each sensor.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence

    Buffer = MutableSequence[int]
    ptr32 = Buffer

SENSOR_COUNT = 0
FROZEN = 1  # At the latest reading: a frozen sensor's index, NONE, or ALL.
ROW_RUN = 2  # How many rows in succession have been equal in every sensor.
MAX_ROW_RUN = 3  # 0 for no limit.
RECORDS = 4

NONE = -1
ALL = -2

# A sensor's record. It starts with the latest reading.
RUN = 1
MAX_RUN = 2
# Only between these two readings can it be frozen. At or beyond them it is known to rest.
RESTS_LOW = 3
RESTS_HIGH = 4
RECORD = 5


def forget_runs(runs: "Buffer") -> None:
    runs[FROZEN] = NONE
    runs[ROW_RUN] = 0
    for at in range(RECORDS, len(runs), RECORD):
        runs[at + RUN] = 0


def count_runs(runs: "ptr32", fixed: "ptr32") -> int:
    """Take in a reading of every sensor. Return 0 if one is frozen, else 1."""
    runs[FROZEN] = NONE
    row_run = runs[ROW_RUN]
    at = RECORDS
    j = 0
    while j < runs[SENSOR_COUNT]:
        if fixed[j] != runs[at]:
            runs[at] = fixed[j]
            runs[at + RUN] = 1
            row_run = 0
        elif runs[at + RUN] < runs[at + MAX_RUN]:  # No count passes its limit, so none overflows.
            runs[at + RUN] += 1
        elif fixed[j] > runs[at + RESTS_LOW] and fixed[j] < runs[at + RESTS_HIGH]:
            runs[FROZEN] = j
        at += RECORD
        j += 1
    if row_run < runs[MAX_ROW_RUN]:
        row_run += 1
    elif row_run:
        runs[FROZEN] = ALL
    runs[ROW_RUN] = row_run
    return 1 if runs[FROZEN] == NONE else 0


def near_limits(runs: "Buffer") -> None:
    """For the check at load: from now on, a few equal rows cross limits that may be far off."""
    runs[ROW_RUN] = max(runs[MAX_ROW_RUN] - 2, 0)
    for at in range(RECORDS, len(runs), RECORD):
        runs[at + RUN] = runs[at + MAX_RUN] - 1
