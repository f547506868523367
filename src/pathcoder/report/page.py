"""`report.html`: one file that holds everything and loads nothing."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pathcoder.methods.catalog import WITHOUT_TERMS
from pathcoder.report.answers import answers
from pathcoder.report.figures import Picture
from pathcoder.report.measure import Study
from pathcoder.report.outline import OUTLINES
from pathcoder.report.table import Table
from pathcoder.study.job import PATHS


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
    title, sections = OUTLINES[job.study]
    return environment.get_template("page.html").render(
        title=title,
        study=study,
        manifest=study.manifest,
        answers=list(answers(study)),
        missing={key: folds for key in study.measures if (folds := study.missing_folds(*key))},
        sections={part: [tables[name] for name in names if name in tables] for part, names in sections.items()},
        pictures=pictures,
        without_terms=study.manifest.plan.without_terms(job),
        terms_matter=WITHOUT_TERMS,
        hide_below=hide_below,
        # Paths can name people and places, and the page is made to be passed on.
        settings=_without_paths(job.model_dump(mode="json", exclude={*PATHS, "read"}, exclude_none=True)),
    )


def _without_paths(value: Any) -> Any:
    """Those within a learner's settings."""
    if isinstance(value, dict):
        return {key: _without_paths(own) for key, own in value.items()}
    if isinstance(value, list):
        return list(map(_without_paths, value))
    return "(a file)" if isinstance(value, str) and value.startswith("/") else value
