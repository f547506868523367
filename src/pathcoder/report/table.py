"""A table: tidy data for CSV, and the view of it that Markdown, LaTeX and HTML print."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

#: Stands for a count that is too small to publish.
HIDDEN = -1
Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    """A column `x` may have its interval in `x_low` and `x_high`. A row that rests on fewer `folds` than
    `folds_planned` says so in every score of the view."""

    name: str
    title: str
    note: str
    data: pd.DataFrame
    #: The view's columns: those that name a row, then the figures.
    keys: Sequence[str]
    shown: Sequence[str]
    #: A column whose values the view sets side by side.
    across: str | None = None
    signed: bool = False
    intervals: bool = True
    #: Columns of no fixed scale, printed to three significant digits instead of three decimals.
    unscaled: Sequence[str] = ()
    #: Each column that counts reports or patients, with the columns that are computed from it.
    counts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    hidden_below: int = 0
    #: What the view calls a figure that has no value.
    absent: str = "missing"

    def hiding(self, below: int) -> "Table":
        """The table with every count from 1 to `below - 1` hidden, and the figures computed from it."""
        data = self.data.copy()
        for count, telling in self.counts.items():
            small = data[count].between(1, below - 1)
            data.loc[small, count] = HIDDEN
            derived = [f"{name}{end}" for name in telling for end in ("", "_low", "_high")]
            for column in data.columns.intersection(derived):
                data[column] = data[column].mask(small)
        return replace(self, data=data, hidden_below=below)

    def frame(self) -> pd.DataFrame:
        """The data as users get it."""
        marked = [count for count in self.counts if (self.data[count] == HIDDEN).any()]
        return self.data.assign(
            **{c: self.data[c].astype(object).replace(HIDDEN, f"<{self.hidden_below}") for c in marked}
        )

    def view(self) -> list[list[str]]:
        """The header, then the rows."""
        sides = list(self.data[self.across].unique()) if self.across else [""]
        found: dict[tuple[str, ...], dict[str, list[str]]] = {}
        for record in self.data.to_dict("records"):
            row = {str(name): value for name, value in record.items()}
            key = tuple(self._cell(row, name) for name in self.keys)
            side = row[self.across] if self.across else ""
            found.setdefault(key, {})[side] = [self._cell(row, name) for name in self.shown]
        lone = self.across in ("method", "age")
        header = [
            str(side) if lone else f"{label(side)} {label(name)}".strip() for side in sides for name in self.shown
        ]
        body = [
            [*key, *(cell for side in sides for cell in cells.get(side, ["n/a"] * len(self.shown)))]
            for key, cells in found.items()
        ]
        return [[*map(label, self.keys), *header], *body]

    def _cell(self, row: Row, name: str) -> str:
        value = row[name]
        if isinstance(value, str):
            return label(value) if name in ("split", "metric") else value
        if pd.isna(value):
            return "hidden" if any(row[count] == HIDDEN for count in self.counts) else self.absent
        if isinstance(value, int):
            return f"<{self.hidden_below}" if value == HIDDEN else f"{value:,}"
        if name in self.unscaled:
            text = np.format_float_positional(value, 3, fractional=False, trim="-")
        else:
            text = figure(value, self.signed)
        if self.intervals and f"{name}_low" in row:
            text += f" [{figure(row[f'{name}_low'], self.signed)}, {figure(row[f'{name}_high'], self.signed)}]"
        if row.get("folds", 0) < row.get("folds_planned", 0):
            text += f" ({row['folds']} of {row['folds_planned']} folds)"
        return text


def figure(value: float, signed: bool = False) -> str:
    return f"{value:+z.3f}" if signed else f"{value:z.3f}"


def label(name: str) -> str:
    """A column's name as a heading."""
    words = {"f1": "F1", "ood": "OOD", "sd": "SD", "n": "reports"}
    return " ".join(words.get(word, word) for word in name.replace("f1_true", "f1_(true)").split("_"))
