"""The figures. Each is drawn from a table, so what the table hides the figure hides too."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import cycle

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pathcoder.errors import printable
from pathcoder.methods.catalog import BASELINE
from pathcoder.report.table import Table, label

_STYLE = {
    "text.parse_math": False,  # a dollar sign in a registry's name is a dollar sign
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.use_mathtext": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse Type 3
}
#: Paul Tol's muted scheme, which colour-blind readers can tell apart.
_COLORS = ("#332288", "#88CCEE", "#44AA99", "#117733", "#999933", "#DDCC77", "#CC6677", "#882255", "#AA4499")
_MARKERS = "osD^v<>PX*"
_HEAD = 10
_LONGEST_LEGEND = 12

_Draw = Callable[[Figure, pd.DataFrame], None]


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes
    pdf: bytes


def draw_figures(tables: Mapping[str, Table], synthetic: bool, planned: int) -> Iterator[Picture]:
    """Every figure whose table has something to show."""
    for name, (draw, title, caption) in _FIGURES.items():
        for task, data in tables[name].data.groupby("task", sort=False) if name in tables else ():
            folds = data["folds"] if "folds" in data else pd.Series(data["fold"].nunique())
            if not folds.any():
                continue
            marks = " (synthetic reports)" if synthetic else ""
            if folds.min() < planned:
                marks += f" (incomplete: some have {folds.min()} of {planned} folds)"
            yield Picture(f"{name}_{task}", caption, *_render(draw, data, f"{title}: {task}{marks}"))


def _render(draw: _Draw, data: pd.DataFrame, title: str) -> tuple[bytes, bytes]:
    """PNG and PDF, with no time stamp, so that equal figures are equal files."""
    png, pdf = io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(layout="constrained")
        draw(figure, data)
        figure.suptitle(title)
        figure.savefig(png, format="png", dpi=150, metadata={"Software": None})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()


def _differences(figure: Figure, data: pd.DataFrame) -> None:
    methods = list(data["method"].unique())
    figure.set_size_inches(9, 1.5 + 0.38 * len(methods))
    splits = list(data["split"].unique())
    for axes, metric in zip(figure.subplots(1, 2, sharey=True), ("micro_f1", "macro_f1"), strict=True):
        axes.axvline(0, color="black", linewidth=0.8)
        # One ruinous method would squeeze all the others into a dot, so it gets an arrow and its value.
        reach = data[[f"{metric}_low", f"{metric}_high"]].abs().max(axis=1)
        limit = 1.05 * max(reach[reach <= 4 * reach.median()].max(), 1e-3)
        axes.set_xlim(-limit, limit)
        for index, split in enumerate(splits):
            rows = data[data["split"] == split]
            places = np.arange(len(rows)) + 0.3 * (index - (len(splits) - 1) / 2)
            color = _COLORS[0 if split == splits[-1] else 1]
            axes.hlines(places, rows[f"{metric}_low"], rows[f"{metric}_high"], color=color)
            axes.plot(rows[metric], places, _MARKERS[index], color=color, markersize=4, label=label(split))
            for place, value in zip(places, rows[metric], strict=True):
                if abs(value) > limit:
                    text, side = (f" \u2190 {value:+.2f}", "left") if value < 0 else (f"{value:+.2f} \u2192 ", "right")
                    axes.text(np.sign(value) * limit, place, text, color=color, fontsize=7, ha=side, va="center")
        axes.set_xlabel(f"{label(metric)} minus that of {BASELINE}")
        axes.set_yticks(range(len(methods)), methods)
        axes.set_ylim(len(methods) - 0.5, -0.5)
        axes.grid(axis="x", color="0.92")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")


def _frequency_groups(figure: Figure, data: pd.DataFrame) -> None:
    figure.set_size_inches(10, 4.2)
    groups = sorted(data["group"].unique(), key=lambda group: (len(group), group))
    splits, lines = list(data["split"].unique()), {}
    for axes, split in zip(figure.subplots(1, len(splits), squeeze=False)[0], splits, strict=True):
        rows = data[data["split"] == split]
        sizes = rows.groupby("group")["n"].max().reindex(groups)
        bars = axes.twinx()
        bars.bar(groups, sizes.clip(lower=0).fillna(0), color="0.88")
        bars.set(ylabel="reports (bars)", yscale="log", ylim=(0.7, 2 * max(data["n"].max(), 1)))
        bars.yaxis.set_major_formatter("{x:,.0f}")
        bars.minorticks_off()
        bars.spines["right"].set_visible(True)
        styles = zip(cycle(_COLORS), cycle(_MARKERS), strict=False)
        for method in data["method"].unique():
            color, marker = ("black", "o") if method == BASELINE else next(styles)
            scores = rows[rows["method"] == method].set_index("group")["micro_f1"].reindex(groups)
            width, order = (2, 3) if method == BASELINE else (1, 2)
            [lines[method]] = axes.plot(groups, scores, color=color, marker=marker, ms=3.5, lw=width, zorder=order)
        axes.set(title=label(split), xlabel="frequency group, commonest first", ylabel="micro F1", ylim=(-0.02, 1.02))
        axes.set_zorder(bars.get_zorder() + 1)
        axes.patch.set_visible(False)
        axes.set_xticks(range(len(groups)), [group.replace("unseen", "un-\nseen") for group in groups])
    figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=5)


def _class_shares(figure: Figure, data: pd.DataFrame) -> None:
    figure.set_size_inches(10, 4.2)
    by_fold = data.pivot_table("training_share", "class", "fold", dropna=False)
    training = by_fold.mean(axis=1).sort_values(ascending=False, kind="stable")
    folds = list(data["fold"].unique())
    head, tail = figure.subplots(1, 2, width_ratios=(2, 3))
    for axes, shares, first in ((head, training.iloc[:_HEAD], 1), (tail, training.iloc[_HEAD:], _HEAD + 1)):
        places = np.arange(len(shares)) + first
        handles: list[Artist] = [Patch(color="0.85")]
        axes.bar(places, 100 * shares.fillna(0), color="0.85")
        for fold, color, marker in zip(folds, cycle(_COLORS), cycle(_MARKERS), strict=False):
            held_out = data[data["fold"] == fold].set_index("class")["held_out_share"].reindex(shares.index)
            handles += axes.plot(
                places, 100 * held_out.where(held_out > 0), marker, color=color, ms=4 if axes is head else 2.5
            )
        axes.set_ylabel("share of reports (%)")
    head.set_xticks(np.arange(len(training))[:_HEAD] + 1, [str(name) for name in training.index[:_HEAD]], rotation=45)
    head.set(title="head", xlabel="class")
    tail.set(title="tail", xlabel="class, by rank in training")
    if (training.iloc[_HEAD:] > 0).any():
        tail.set_yscale("log")
        tail.yaxis.set_major_formatter("{x:g}")
        tail.minorticks_off()
    else:
        tail.set_visible(False)
    names = ["training", *(f"{printable(fold):.24} held out" for fold in folds[:_LONGEST_LEGEND])]
    figure.legend(handles[: len(names)], names, loc="outside right center")


_FIGURES: dict[str, tuple[_Draw, str, str]] = {
    "differences": (
        _differences,
        f"Differences from {BASELINE}",
        "Paired differences with 95% intervals. An interval that crosses the line cannot tell the two apart. "
        "An arrow gives a value that is off the scale.",
    ),
    "frequency_groups": (
        _frequency_groups,
        "Micro F1 by frequency group",
        "Each line is a method, with the folds pooled. The bars give the reports in each group, on a log scale.",
    ),
    "class_shares": (
        _class_shares,
        "Class shares, training against held-out",
        "Bars are the mean over the folds' training rows, and marks are the held-out rows of each fold. "
        "A class that a fold does not hold out has no mark.",
    ),
}
