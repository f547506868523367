"""A table as CSV, Markdown and LaTeX."""

from string import Template

from pathcoder.report.table import Table
from pathcoder.support.escape import latex_text, markdown_text, spreadsheet_text

_ROWS_A_PAGE = 42
_FLOAT = Template(r"""\begin{table}[htbp]\centering\small
\providecommand{\resizebox}[3]{#3}
$heading
\medskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
\begin{tabular}{$alignment}
\toprule
$header
\midrule
$body\bottomrule
\end{tabular}}
\end{table}""")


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
    title, caption = latex_text(table.title), latex_text(f"{table.title}. {table.note}")
    pages = []
    for start in range(0, max(len(rows), 1), _ROWS_A_PAGE):
        heading = rf"{title}, continued\par" if start else rf"\caption{{{caption}}}\label{{tab:{table.name}}}"
        body = "".join(f"{row}\n" for row in rows[start : start + _ROWS_A_PAGE])
        pages.append(_FLOAT.substitute(heading=heading, alignment=alignment, header=header, body=body))
    return "% Needs booktabs. With graphicx too, a wide table shrinks to fit.\n" + "\n\\clearpage\n".join(pages) + "\n"


FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
