"""Tables on standard output, the same on a terminal and in a log."""

from collections.abc import Sequence

from pathcoder.support.errors import printable


def print_grid(rows: Sequence[Sequence[str]], names: int = 2) -> None:
    """Align the first `names` columns left, and the figures after them right. Nothing is wrapped or cut."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(f"{cell:{'<' if i < names else '>'}{widths[i]}}" for i, cell in enumerate(row)))
