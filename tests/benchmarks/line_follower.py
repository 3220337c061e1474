"""How smoothly the line follower's program drives by an estimate, and by three classes."""

from itertools import product

from tests.benchmarks.table import print_table
from tests.emulator.boards import CortexM0
from tests.firmware.test_line_follower import followed, shown_laps, with_classes, with_estimate


def main():
    with CortexM0() as board:
        laps = shown_laps(board, 30)
        drivers = {"An estimate": with_estimate(laps)}
        for edge, turn in product((0.05, 0.1, 0.2), (0.2, 0.3, 0.5)):
            drivers[f"Classes parted at ±{edge}, steering ±{turn}"] = with_classes(laps, edge, turn)
        rows = []
        for name, files in drivers.items():
            x = followed(board, files, 26)
            figures = (f"{x[key]:.2f}" for key in ("metres", "off_mm", "steering_per_s"))
            rows.append([name, *figures, "yes" if x["lost"] else "no"])
    header = ["Steered by", "Metres", "Off the line, RMS mm", "Steering moves, a second", "Lost"]
    print_table("Two laps of a simulated track", header, rows)


if __name__ == "__main__":
    main()
