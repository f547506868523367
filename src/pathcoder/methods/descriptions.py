"""What a method is, in a line, for readers of a report."""

from pathcoder.methods.catalog import METHODS, Method
from pathcoder.methods.grids import dotted
from pathcoder.methods.phases import Phase

_LEARNERS = {
    "textcnn": "convolutional network (TextCNN)",
    "hisan": "hierarchical self-attention network (HiSAN)",
    "linear": "linear SVM on words and word pairs",
}
_WAYS = {
    "first": "",
    "vote": ", which vote",
    "average": ", whose probabilities are averaged",
    "stack": ", combined by a further network",
    "blend": ", blended with a linear model and the diagnosis that the report states",
    "context": ", whose answer is weighed with those for the tumour's other reports",
}
_AGES = {
    "all": "",
    "children": "children's reports alone",
    "augmented": "children's reports and those of young adults with the same cancers",
    "curated": "all ages, with few adults of the cancers that children seldom get",
}
_CLASSES = {"all": "all classes", "tail": "the rarer classes", "group": "a frequency group of its own"}


def describe(method: Method, members: int) -> str:
    """`members` is the job's."""
    if method.grid:
        count, keys = len(method.candidates), ", ".join(method.grid)
        return f"In each fold, the best on validation reports of {count} settings of {keys}."
    if method.learner == "outside":
        return "Another system's answers, from a file."
    count = 1 if method.combine == "first" else method.members or members
    kind = _LEARNERS.get(method.learner, f"model of the learner {method.learner}")
    line = f"One {kind}" if count == 1 else f"{count} models, each a {kind}"
    line += _WAYS.get(method.combine, f", combined by {method.combine}")
    sentences = [line]
    if method.phases != Method().phases:
        sentences.append(f"{'It' if count == 1 else 'Each'} trains on {', then on '.join(map(_phase, method.phases))}")
    if method.ages != "all":
        sentences.append(f"It learns from {_AGES[method.ages]}")
    if method.recode:
        sentences.append("It gives site, histology and behavior, from which the ICCC subgroup follows")
    if method.teacher:
        sentences.append(f"It learns from the answers of {method.teacher}")
    if method.training_share < 1:
        sentences.append(f"It has {method.training_share:.0%} of the training patients")
    if own := _own_settings(method):
        sentences.append(f"It sets {own}")
    return " ".join(f"{sentence}." for sentence in sentences)


def _phase(phase: Phase) -> str:
    cut = f", each cut to the {phase.cap_percentile:g}th percentile of their sizes" if phase.cap_percentile else ""
    return f"{_CLASSES[phase.classes]}{cut}{', with more weight on rare ones' * phase.weighted}"


def _own_settings(method: Method) -> str:
    """Those in which it differs from the nearest built-in method. A path could name a person or a place."""

    def settings(own: Method) -> dict[str, object]:
        tables = {name: getattr(own, name).changed() for name in own.tables}
        return dotted(tables | {"model": own.model, "train": own.train})

    mine = settings(method)
    kin = (settings(it) for it in METHODS.values() if (it.learner, it.combine) == (method.learner, method.combine))
    changed = min(([key for key in mine if other.get(key) != mine[key]] for other in kin), key=len, default=list(mine))
    shown = (key if str(mine[key]).startswith("/") else f"{key} = {str(mine[key]).lower()}" for key in changed)
    return ", ".join(shown)
