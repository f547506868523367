"""A table as CSV, Markdown and LaTeX."""

from pathcoder.report.table import Table
from pathcoder.support.escape import latex_text, markdown_text, spreadsheet_text

_ROWS_A_PAGE = 42


def as_csv(table: Table) -> str:
    frame = table.frame().map(lambda cell: spreadsheet_text(cell) if isinstance(cell, str) else cell)
    return frame.to_csv(index=False, lineterminator="\n")


def as_markdown(table: Table) -> str:
    header, *rows = ([markdown_text(cell) for cell in row] for row in table.view())
    rule = ["---" if column < len(table.keys) else "---:" for column in range(len(header))]
    lines = [f"| {' | '.join(cells)} |" for cells in (header, rule, *rows)]
    return "\n".join([f"**{markdown_text(table.title)}.** {markdown_text(table.note)}", "", *lines, ""])


def as_latex(table: Table) -> str:
    """Floats for `\\input`, one a page. Only booktabs is required."""
    header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in table.view())
    alignment = ("l" * len(table.keys)).ljust(header.count(" & ") + 1, "r")
    caption = latex_text(f"{table.title}. {table.note}")
    pages = [
        "\n".join(
            [
                r"\begin{table}[htbp]\centering\small",
                r"\providecommand{\resizebox}[3]{#3}",
                rf"{latex_text(table.title)}, continued\par"
                if start
                else rf"\caption{{{caption}}}\label{{tab:{table.name}}}",
                r"\medskip",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{alignment}}}",
                r"\toprule",
                header,
                r"\midrule",
                *rows[start : start + _ROWS_A_PAGE],
                r"\bottomrule",
                r"\end{tabular}}",
                r"\end{table}",
            ]
        )
        for start in range(0, max(len(rows), 1), _ROWS_A_PAGE)
    ]
    return "% Needs booktabs. With graphicx too, a wide table shrinks to fit.\n" + "\n\\clearpage\n".join(pages) + "\n"


FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
