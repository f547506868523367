"""`report.html`: one file that holds everything and loads nothing."""

import base64
from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from pathcoder.report.answers import answers
from pathcoder.report.figures import Picture
from pathcoder.report.measure import Study
from pathcoder.report.table import Table

#: Each section's tables, in order. A figure goes with the table of its name.
_SECTIONS = {
    "Methods": ("summary", "differences", "seeds", "cost"),
    "Rare classes": ("frequency_groups", "without_commonest", "undersampling", "per_class", "confusions"),
    "Held-out reports": ("gaps", "shift", "registries", "class_shares"),
    "Detail": ("scores", "tuning"),
}


def render_page(study: Study, tables: Mapping[str, Table], pictures: Sequence[Picture], hide_below: int) -> str:
    environment = Environment(
        loader=PackageLoader("pathcoder.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    job = study.manifest.job
    return environment.get_template("page.html").render(
        study=study,
        manifest=study.manifest,
        answers=list(answers(study)),
        missing={key: folds for key in study.measures if (folds := study.missing_folds(*key))},
        sections={title: [tables[name] for name in names if name in tables] for title, names in _SECTIONS.items()},
        pictures=pictures,
        hide_below=hide_below,
        # Paths can name people and places, and the page is made to be passed on.
        settings=job.model_dump(mode="json", exclude={"reports", "corpus", "read"}, exclude_none=True),
    )
