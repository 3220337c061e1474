"""Printing results as Markdown, ready for docs/performance.md."""


def verdict(met):
    return "met" if met else "MISSED"


def print_table(title, header, rows):
    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        cells = (f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
