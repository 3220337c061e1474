"""The line protocol: decimal text to fixed point without floats, and checked frames.

A frame is `N<number> <text>*<check>`. The same source runs as bytecode, as viper and on the laptop.
"""

# ruff: noqa: SIM109  Viper has no `in`.

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence

    ptr8 = bytearray
    ptr16 = MutableSequence[int]
    ptr32 = MutableSequence[int]

MAX_LINE = 4096
# Readings are numbered from 0, which starts a run, and go on with 1 after this.
LAST_NUMBER = 999
# The board keeps so many answers to repeat, so no more readings may await theirs.
KEPT_ANSWERS = 16
CHECK_LENGTH = 6

# `parse` returns one of these, plus 8 times the number of values before the problem.
GOOD = 0
OVERSIZED = 1  # A value has more than eight digits in fixed point.
TOO_FEW = 2
TOO_MANY = 3
EMPTY = 4
NOT_A_NUMBER = 5

TAB = 9
SPACE = 32
STAR = 42
PLUS = 43
COMMA = 44
MINUS = 45
POINT = 46
ZERO = 48
NINE = 57
LOWER_E = 101


def parse(line: "ptr8", at: int, end: int, places: "ptr32", fixed: "ptr32") -> int:
    """Read the values in line[at:end] into `fixed`. line[end] is a line's end or a star.

    `places` holds the number of values, then the decimal places of each.
    """
    count = places[0]
    result = GOOD
    found = 0
    c = line[at]
    while c == SPACE or c == TAB:
        at += 1
        c = line[at]
    while at < end:
        if found == count:
            return TOO_MANY + 8 * found
        sign = c
        if c < POINT:
            if c == COMMA:
                return EMPTY + 8 * found
            if c == MINUS or c == PLUS:
                at += 1

        # The value is digits * 10**shift. A tenth digit cannot change how eight are rounded.
        digits = 0
        shift = places[found + 1]
        first = at
        digit = line[at] ^ ZERO  # Below 10 for a digit only, which saves a comparison.
        while digit < 10:
            if digits < 100_000_000:
                digits = digits * 10 + digit
            else:
                shift += 1
            at += 1
            digit = line[at] ^ ZERO
        if digit == POINT ^ ZERO:
            first += 1
            at += 1
            digit = line[at] ^ ZERO
            while digit < 10:
                if digits < 100_000_000:
                    digits = digits * 10 + digit
                    shift -= 1
                at += 1
                digit = line[at] ^ ZERO
        c = line[at]
        if at == first:
            return NOT_A_NUMBER + 8 * found

        if c | 32 == LOWER_E:
            at += 1
            exponent_sign = line[at]
            if exponent_sign == MINUS or exponent_sign == PLUS:
                at += 1
            exponent = 0
            first = at
            c = line[at]
            while c >= ZERO and c <= NINE:
                if exponent < 100_000:
                    exponent = exponent * 10 + c - ZERO
                at += 1
                c = line[at]
            if at == first:
                return NOT_A_NUMBER + 8 * found
            if exponent_sign == MINUS:
                shift -= exponent
            else:
                shift += exponent

        if shift:
            if shift < -9 or digits == 0:
                digits = 0
            elif shift < 0:
                half = 5
                while shift < -1:
                    half *= 10
                    shift += 1
                digits = (digits // half + 1) >> 1
            else:
                while shift and digits < 100_000_000:
                    digits *= 10
                    shift -= 1
        if digits >= 100_000_000:
            result = OVERSIZED
        if sign == MINUS:
            digits = 0 - digits  # Some releases miscompile -digits.
        fixed[found] = digits

        if c != COMMA:
            first = at
            while c == SPACE or c == TAB:
                at += 1
                c = line[at]
            if at == first and at < end:
                return NOT_A_NUMBER + 8 * found
        if c == COMMA:
            at += 1
            c = line[at]
            if c < PLUS:
                while c == SPACE or c == TAB:
                    at += 1
                    c = line[at]
                if at == end:
                    return EMPTY + 8 * (found + 1)
        found += 1
    return result if found == count else TOO_FEW + 8 * found


def crc_step(byte: int) -> int:
    """An entry of the table that `seal` takes, for the polynomial 0x1021."""
    x = byte ^ byte >> 4
    return (x << 12 ^ x << 5 ^ x) & 0xFFFF


def seal(line: "ptr8", end: int, crc_table: "ptr16") -> int:
    """Write the check of line[:end] behind it. Return 1 if it stood there already, else 0.

    The check is a star, four hex digits of CRC-16/CCITT-FALSE and one of the length: a CRC alone
    misses one dropped or doubled byte in 65,536.
    """
    crc = 0xFFFF
    at = 0
    while at < end:
        crc = (crc & 255) << 8 ^ crc_table[crc >> 8 ^ line[at]]
        at += 1
    check = crc << 4 | end & 15
    differs = line[end] ^ STAR
    line[end] = STAR
    at = end + 5
    while at > end:
        digit = ZERO + (check & 15)
        if digit > NINE:
            digit += 7
        differs |= line[at] ^ digit
        line[at] = digit
        check >>= 4
        at -= 1
    return 0 if differs else 1


def header(line: "ptr8") -> int:
    """8 times the number of a line that starts `N<number> `, plus where its text starts; or 0."""
    number = 0
    at = 1
    while at < 6 and line[at] >= ZERO and line[at] <= NINE:
        number = number * 10 + line[at] - ZERO
        at += 1
    if at == 1 or line[at] != SPACE:
        return 0
    return 8 * number + at + 1


def wire_text(label: str) -> bytes:
    """A label as it is sent: on one line, with control characters and backslashes as \\xNN."""
    return "".join([c if c >= " " and c != "\\" else "\\x%02x" % ord(c) for c in label]).encode()
