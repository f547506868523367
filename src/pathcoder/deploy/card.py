"""The model card, and the words in which a threshold is explained."""

from pathlib import Path

from pathcoder.deploy.saved import CARD, SPEC, ModelSpec
from pathcoder.evaluate.abstention import PUBLISHED_LEVEL, AbstainSettings, Cutoff, fewest_cases
from pathcoder.methods.catalog import WITHOUT_TERMS
from pathcoder.support.escape import markdown_text
from pathcoder.support.files import atomic_text

UNLINKED = "The guarantee holds only if no patient has two of them, or has one among the training reports."

_SAMPLES = {
    "validation": "its validation reports, which also stopped its training and so flatter it a little",
    "calibration": "calibration patients from the same registries, who had no part in training",
    "sample": "the labelled sample that was given to `pathcoder calibrate`",
}


def write_description(folder: Path, spec: ModelSpec) -> None:
    """`model.json`, and the card that follows from it."""
    for name, text in ((SPEC, spec.model_dump_json(indent=1)), (CARD, _card(spec))):
        with atomic_text(folder / name) as stream:
            stream.write(text + "\n")


def describe_cutoff(cutoff: Cutoff, abstain: AbstainSettings) -> str:
    if cutoff.threshold is not None:
        sample = f"{cutoff.accepted:,} of {cutoff.cases:,} {'patients' if cutoff.rule == 'guarantee' else 'cases'}"
        return f"accepts from confidence {cutoff.threshold:.4f}, which took {sample} with {cutoff.errors:,} errors"
    if cutoff.rule == "bayes" or not abstain.accuracy:
        return f"accepts nothing: at no confidence were answers {PUBLISHED_LEVEL:.0%} likely to be right"
    fewest = fewest_cases(abstain.accuracy, abstain.confidence)
    estimate = (
        f"about {cutoff.needed:,} at the accuracy seen"
        if cutoff.needed
        else "more are unlikely to help, since no threshold was that accurate; lower the target or fine-tune"
    )
    return (
        f"accepts nothing: {cutoff.cases:,} patients do not certify {_percent(abstain.accuracy)}. "
        f"It takes at least {fewest:,} with no error, and {estimate}"
    )


def _describe_screen(spec: ModelSpec) -> str:
    if not (screen := spec.screen) or screen.notice:
        why = screen.notice if screen else "`pathcoder calibrate` gives one"
        return (
            f"**The screen is off**: {why}. A report with no cancer gets a code like any other, which may be accepted."
        )
    total = sum(screen.reports.values())
    shares = ", ".join(f"{count / total:.1%} `{answer}`" for answer, count in screen.reports.items())
    return (
        f"It screens reports by rules{' and by what a `reportable` column taught it' * bool(screen.part)}, and accepts "
        f"only `reportable` ones. Of {total:,} of its own reports of cancers it called {shares}. {screen.lost:,} of "
        f"their {screen.patients:,} patients had only `not reportable` ones. This check cannot tell how many reports "
        "with no cancer it passes."
    )


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


def _card(spec: ModelSpec) -> str:
    origin, abstain = spec.origin, spec.abstain
    lines = [f"# pathcoder model: {markdown_text(', '.join(spec.tasks))}", ""]
    if origin.synthetic:
        lines += ["**It learnt from synthetic reports, and is of no use on real ones.**", ""]
    lines += [
        f"It codes free-text cancer pathology reports by the method `{spec.method}`, for registry research and not "
        f"for the care of patients. It was {'fine-tuned from another model' if origin.fine_tuned else 'trained'} on "
        f"{origin.reports:,} reports of {origin.patients:,} patients from {origin.registries} registries."
        + (f" It is meant for patients aged up to {origin.max_age}." if origin.max_age is not None else ""),
        "",
        f"Its scores and thresholds come from {_SAMPLES[spec.calibrated_on]}.",
        "",
        "| Task | Codes | Reports scored | Micro F1 | Macro F1 |",
        "|---|---:|---:|---:|---:|",
    ]
    for task, own in spec.tasks.items():
        scores = (f"{own.scores[name]:.3f}" if name in own.scores else "none" for name in ("micro_f1", "macro_f1"))
        lines.append(
            f"| {markdown_text(task)} | {len(own.classes)} | {own.scores.get('n', 0):,.0f} | {' | '.join(scores)} |"
        )
    if origin.without_terms:
        lines += ["", f"It had no term list for {' or '.join(origin.without_terms)}. {WITHOUT_TERMS}"]
    lines += ["", "## Screen", "", _describe_screen(spec), "", "## Abstention", ""]
    if abstain.accuracy:
        lines.append(
            f"With {_percent(abstain.confidence)} confidence, at least {_percent(abstain.accuracy)} of accepted "
            "answers are right, for one random report (or tumour) of each new patient like those in that sample. "
            "This holds for each task on its own, and **overall, not per class**: a rare code can be far less accurate."
            + f" **{spec.unlinked:,} of the sample's reports had no patient id.** {UNLINKED}"
            * bool(spec.unlinked)
        )
    else:
        lines.append(
            f"**There is no guarantee.** It accepts an answer that looked {PUBLISHED_LEVEL:.0%} likely to be right on "
            "those reports. `pathcoder calibrate --accuracy` gives a guarantee."
        )
    lines.append("")
    for task, own in spec.tasks.items():
        for unit, cutoff in own.cutoffs.items():
            lines.append(f"- {markdown_text(task)}, by {unit}: {describe_cutoff(cutoff, abstain)}.")
    versions = ", ".join(f"{name} {version}" for name, version in origin.versions.items() if version)
    lines += [
        "",
        "**A threshold does not carry to a new registry.** In a trial on TCGA reports, one that was set for 97% gave "
        "96.1% at a held-out registry. `pathcoder calibrate` restores the guarantee from a random labelled sample of "
        "the new registry. `pathcoder predict` warns when reports look unlike the sample, but cannot see every change.",
        "",
        "## Privacy",
        "",
        f"It holds no report and no id, and no word of the reports that fewer than {origin.min_patients} patients had. "
        "A common name, such as a pathologist's, can still be among its words, and weights can reveal something of the "
        "reports that trained them."
        + " **Reports with no patient id each counted as a patient**, so it may hold a word of one patient's reports."
        * origin.unlinked
        + " It holds the words of any term list that it was given, whose licence then applies."
        * (len(spec.definition.learners) > 1),
        "",
        f"Made with {markdown_text(versions)}.",
    ]
    return "\n".join(lines)
