"""The line protocol as viper. It refuses to be imported unless its fingerprint is the laptop's."""

from array import array

from helihubot.shared.perceptron_line import (
    SLOT,
    fill_report,
    header,
    parse,
    seal,
    send_report,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    pass


def fingerprint() -> int:
    """Of what each function does to some awkward lines."""
    probes = (
        b"N907 -0.4385, +12.5e1\t-1250|N0 -.00049999999999 -7E-30 -99999999949.9|"
        b"N1 4294967706,0e9,1e+3|N2 1,,2|N3 1,2,|N4 1 2e|N5 1,2,3,4|N6 -5|Nx \xff|"
        b"N7 b: 1,5;:7;a:-2|N8 b:1;:2;b:3"
    )
    plain, fixed = array("i", (3, 44, 46, 0, 3, 0, -2)), array("i", (0, 0, 0, 0))
    named = array("i", (3, 59, 44, 7, 1, 0, 2, 98, 58, ~1, 58, ~256, 97, 58, ~0))
    table = array("H", range(11, 65536, 255))
    results: "list[int]" = []
    for probe in probes.split(b"|"):
        line = bytearray(probe + b"*00000")
        start, end = header(line) % SLOT, len(probe)
        layout = named if b":" in probe else plain
        results += [header(line), parse(line, start, line[start], end, layout, fixed)]
        results += [seal(line, end, table), seal(line, end, table), sum(line)]
        results.extend(fixed)

    class Outbox:  # It has room for the first of two packets.
        mask, takes_packets, waiting, rooms = 127, True, b"", [(), (1,)]
        send = put = lambda data, at=0, count=128: results.extend(data[at : at + count])

    template = b"a\1#,\1+,\1\42,\1\36,\2 ,\3 \0"
    given = [array("i", items) for items in ((-1050, 7, 0, 12), (1073741823,), (-5,))]
    port = [Outbox, lambda _: Outbox.rooms.pop(), Outbox.put]
    send_report([fill_report, bytearray(128), template] + given + port)
    total = 0
    for result in results:
        total = (total * 31 + result % 999_983) % 9_999_991
    return total
