"""Keeping users' text as text in spreadsheets and pages."""

import re

from pathcoder.errors import printable


def spreadsheet_text(cell: str) -> str:
    """A cell that a spreadsheet would run as a formula gets an apostrophe in front."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def markdown_text(text: str) -> str:
    """`text` with no character that Markdown or HTML would act on."""
    return re.sub(r"[\\`*_\[\]<>|&#~$]", lambda match: f"&#{ord(match[0])};", printable(text))
