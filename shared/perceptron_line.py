"""The line protocol: decimal text to fixed point and back without floats, and checked frames.

A frame is `N<number> <text>*<check>`. The same source runs as bytecode, as viper and on the laptop.
"""

# ruff: noqa: SIM109  Viper has no `in`.

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence
    from typing import Any

    ptr8 = bytearray
    ptr16 = MutableSequence[int]
    ptr32 = MutableSequence[int]

MAX_LINE = 4096
TOO_LONG = b"error: line too long: over 4096 bytes\r\n"
NOISE = b"error: binary noise, not text: check the baud rate\r\n"
NO_MEMORY = b"error: line too long: over this board's free memory\r\n"
# Readings are numbered from 0, which starts a run, and go on with 1 after this.
LAST_NUMBER = 999
# The board keeps so many answers to repeat, so no more readings may await theirs.
KEPT_ANSWERS = 16
CHECK_LENGTH = 6

# `parse` and `header` return two numbers as one: SLOT times the first, plus the second.
SLOT = 8

# `parse` returns the number of values before the problem, and one of these.
GOOD = 0
OVERSIZED = 1  # A value has more than eight digits in fixed point.
TOO_FEW = 2
TOO_MANY = 3
EMPTY = 4
NOT_A_NUMBER = 5

# The layout of a line: how many values, their separator and decimal mark, where the names start
# or 0, and each value's decimal places. A name is its bytes, then ~sensor or ~PASSED_OVER.
NAMES_AT = 3
PLACES_AT = 4
PASSED_OVER = 256

# USB promises room for one byte only, and a longer write may stall for half a second. But its
# buffer empties by packets: as long as it is filled by packets too, any room is room for one.
PACKET_BYTES = 64
# In a report's template, this plus a value's decimal places is a byte.
NO_PLACES = 32

_NINE_DIGITS = 100_000_000  # The least number that has so many.
_FEW_BITS = 26  # Too few for it. In viper a shift takes half the time of a comparison.
_HUGE_EXPONENT = 100_000
_CHECK_DIGITS = 5
_LONGEST_HEADER = 6

_TAB = 9
_LF = 10
_SPACE = 32
_STAR = 42
_PLUS = 43
_COMMA = 44
_MINUS = 45
_POINT = 46
_ZERO = 48
_NINE = 57
_BACKSLASH = 92
_LOWER_E = 101
_LOWER_CASE_BIT = 32
_NINE_TO_A = 7  # The characters between them.


def plain_layout(places: "Sequence[int]") -> "list[int]":
    return [len(places), _COMMA, _POINT, 0] + list(places)


def parse(line: "ptr8", at: int, c: int, end: int, layout: "ptr32", fixed: "ptr32") -> int:
    """Read the values in line[at:end] into `fixed`. line[end] is a line's end or a star.

    LF after a value also ends the line, so `end` may lie beyond it.
    `c` stands for line[at], so a first byte that was read apart can be given with an `at` of -1.
    """
    count = layout[0]
    separator = layout[1]
    point = layout[2] ^ _ZERO
    name = layout[NAMES_AT]
    result = GOOD
    found = 0
    while c == _SPACE or c == _TAB:
        at += 1
        c = line[at]
    while at < end:
        if found == count:
            return TOO_MANY + SLOT * found
        sensor = found
        if name:
            while c == layout[name]:
                name += 1
                at += 1
                c = line[at]
            sensor = -1 - layout[name]
            if sensor < 0:
                return NOT_A_NUMBER + SLOT * found
            name += 1
            while c == _SPACE or c == _TAB:
                at += 1
                c = line[at]
        sign = 1
        if c < _POINT:
            if c == _COMMA:
                return EMPTY + SLOT * found
            if c == _MINUS or c == _PLUS:
                sign = _COMMA - c  # It lies between the two.
                at += 1
                c = line[at]

        # The value is digits * 10**shift. A tenth digit cannot change how eight are rounded.
        digits = 0
        shift = layout[found + PLACES_AT]
        first = at
        digit = c ^ _ZERO  # Below 10 for a digit only, which saves a comparison.
        while digit < 10:
            if not digits >> _FEW_BITS or digits < _NINE_DIGITS:
                digits = digits * 10 + digit
            else:
                shift += 1
            at += 1
            digit = line[at] ^ _ZERO
        if digit == point:
            first += 1
            at += 1
            digit = line[at] ^ _ZERO
            while digit < 10:
                if not digits >> _FEW_BITS or digits < _NINE_DIGITS:
                    digits = digits * 10 + digit
                    shift -= 1
                at += 1
                digit = line[at] ^ _ZERO
        c = digit ^ _ZERO
        if at == first:
            return NOT_A_NUMBER + SLOT * found

        if c | _LOWER_CASE_BIT == _LOWER_E:
            at += 1
            exponent_sign = line[at]
            if exponent_sign == _MINUS or exponent_sign == _PLUS:
                at += 1
            exponent = 0
            first = at
            c = line[at]
            while c >= _ZERO and c <= _NINE:
                if exponent < _HUGE_EXPONENT:
                    exponent = exponent * 10 + c - _ZERO
                at += 1
                c = line[at]
            if at == first:
                return NOT_A_NUMBER + SLOT * found
            if exponent_sign == _MINUS:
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
                while shift and digits < _NINE_DIGITS:
                    digits *= 10
                    shift -= 1
        if sensor != PASSED_OVER:
            if digits >> _FEW_BITS and digits >= _NINE_DIGITS:
                result = OVERSIZED
            fixed[sensor] = digits * sign
        found += 1

        if c != separator:
            first = at
            while c == _SPACE or c == _TAB:
                at += 1
                c = line[at]
            if c == _LF:
                end = at
            elif at == first and at < end:
                return NOT_A_NUMBER + SLOT * (found - 1)
            if c != separator:
                continue
        at += 1
        c = line[at]
        if c < _PLUS:
            while c == _SPACE or c == _TAB:
                at += 1
                c = line[at]
            if c == _LF:
                end = at
            if at == end and found < count:  # A comma may follow the last value.
                return EMPTY + SLOT * found
    return result if found == count else TOO_FEW + SLOT * found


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
    at = end & 1
    if at:
        crc = 0xFF00 ^ crc_table[255 ^ line[0]]
    while at < end:  # Two bytes a turn, since the loop costs viper as much as the sum.
        entry = crc_table[crc >> 8 ^ line[at]]
        crc = (entry & 255) << 8 ^ crc_table[(crc ^ entry >> 8 ^ line[at + 1]) & 255]
        at += 2
    check = crc << 4 | end & 15
    differs = line[end] ^ _STAR
    line[end] = _STAR
    at = end + _CHECK_DIGITS
    while at > end:
        digit = _ZERO + (check & 15)
        if digit > _NINE:
            digit += _NINE_TO_A
        differs |= line[at] ^ digit
        line[at] = digit
        check >>= 4
        at -= 1
    return 0 if differs else 1


def header(line: "ptr8") -> int:
    """The number of a line that starts `N<number> `, and where its text starts; or 0."""
    number = 0
    at = 1
    while at < _LONGEST_HEADER and line[at] >= _ZERO and line[at] <= _NINE:
        number = number * 10 + line[at] - _ZERO
        at += 1
    if at == 1 or line[at] != _SPACE:
        return 0
    return SLOT * number + at + 1


def wire_text(label: str) -> bytes:
    """A label as it is sent: on one line, with control characters and backslashes as \\xNN."""
    text = b""
    for c in label.encode():  # A board would keep each character of a str as a name.
        text += bytes((c,)) if c >= _SPACE and c != _BACKSLASH else ("\\x%02x" % c).encode()
    return text


def send_report(parts: "Any") -> None:
    """`outbox.send` of what `fill_report` makes. As native code it takes half the time."""
    fill, line, template, fixed, scores, last, outbox, poll, put = parts
    at, end = 0, fill(line, template, fixed, scores, last, outbox.mask)
    if outbox.takes_packets and not outbox.waiting:
        while at < end:
            for _ in poll(0):  # `any` would take longer to find than to run.
                break
            else:
                break
            put(line, at, PACKET_BYTES)
            at += PACKET_BYTES
    if at < end:
        outbox.send(line[at:end])


def fill_report(
    line: "ptr8", template: "ptr8", fixed: "ptr32", scores: "ptr32", last: "ptr32", mask: int
) -> int:
    """Copy `template` into `line` up to a byte 0, and return the length.

    A byte 1 stands for the next of `fixed`, 2 of `scores` and 3 of `last`, and the byte after it
    gives the places. Spaces before the last comma leave none of the mask's bits in the length.
    Printing a float takes twenty times as long.
    """
    at = read = index = source = 0
    while True:
        c = template[read]
        while c >> 2:
            line[at] = c
            at += 1
            read += 1
            c = template[read]
        if not c:
            break
        if c != source:
            source = c
            index = 0
        value = fixed[index] if c == 1 else scores[index] if c == 2 else last[index]
        places = template[read + 1] - NO_PLACES
        index += 1
        read += 2
        if value < 0:
            line[at] = _MINUS
            at += 1
            value = 0 - value
        first = at  # The digits come from the lowest up, and are then turned round.
        while places < 0:
            line[at] = _ZERO
            at += 1 if value else 0
            places += 1
        while value or places >= 0:
            # A Cortex-M0 cannot divide, and below 2**15 this product gives the same.
            tens = value // 10 if value >> 15 else value * 26215 >> 18
            line[at] = tens * -10 + value + _ZERO
            at += 1
            value = tens
            places -= 1
            if not places:
                line[at] = _POINT
                at += 1
        other = at - 1
        while first < other:
            c = line[first]
            line[first] = line[other]
            line[other] = c
            first += 1
            other -= 1

    spaces = 0 - at & mask
    end = at + spaces
    c = _SPACE
    while spaces and c != _COMMA:
        at -= 1
        c = line[at]
        line[at + spaces] = c
    while spaces:
        spaces -= 1
        line[at + spaces] = _SPACE
    return end
