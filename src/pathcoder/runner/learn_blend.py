"""Fitting the members that are not networks: a linear model, and a blend."""

import numpy as np

from pathcoder.corpus.labels import Task
from pathcoder.deploy.blend_parts import blend_inputs, blends_stored, partner_of, stored_blends
from pathcoder.deploy.part import Outputs, Part
from pathcoder.deploy.stored import Stored
from pathcoder.ingest.term_lists import terms_for
from pathcoder.learners.blend.model import MOST_VALIDATION, Blend
from pathcoder.learners.blend.term_evidence import TermEvidence
from pathcoder.learners.linear.svm import Linear
from pathcoder.methods.combine import Output
from pathcoder.nn.batch import PREDICT_BATCH
from pathcoder.nn.network import pieces
from pathcoder.runner.apprentice import Apprentice, Trained
from pathcoder.support.arrays import Ints


def learn_linear(apprentice: Apprentice) -> Trained:
    """Fine-tuning keeps it as it is: a solver would start afresh, and forget the first reports."""
    task, corpus, job = apprentice.member.task, apprentice.design.corpus, apprentice.design.job
    data, vocabulary = apprentice.data(task), apprentice.vocabulary((task,))
    if apprentice.base:
        return apprentice.trained(apprentice.base, vocabulary)
    linear = Linear.fit(
        corpus,
        data.labels,
        data.rows("train"),
        data.rows("validation"),
        [corpus.words[word] for word in vocabulary.words],
        corpus.patient_keys,
        job.vocabulary.min_patients,
        apprentice.definition.linear,
    )
    return apprentice.trained(Stored("linear", {task: linear.classes}, linear.grams.words, linear.state()), vocabulary)


def learn_blend(apprentice: Apprentice) -> Trained:
    member, corpus, definition = apprentice.member, apprentice.design.corpus, apprentice.definition
    parts = [apprentice.part(apprentice.input(name)) for name in member.inputs]
    earlier, vocabulary = stored_blends(apprentice.base) if apprentice.base else {}, apprentice.vocabulary(member.heads)
    rows = apprentice.design.fold(member.fold, member.ages).rows("validation")
    rows = rows[:: len(rows) // MOST_VALIDATION + 1]
    outputs = [_outputs(apprentice, part, rows) for part in parts]
    blends: dict[Task, Blend] = {}
    for task in member.heads:
        data, partner = apprentice.data(task), partner_of(task, parts)
        evidence = earlier[task].evidence if earlier else None
        if definition.uses_terms and (terms := terms_for(task, apprentice.plan.terms)):
            words = (corpus.words[word] for word in vocabulary.words)
            evidence = TermEvidence.fit(terms, corpus, data.labels, data.rows("train"), words, definition.match)
        blends[task] = Blend.fit(
            definition.blend,
            data.labels,
            data.rows("train"),
            blend_inputs(task, corpus, rows, parts, outputs),
            evidence,
            apprentice.design.labels(partner) if partner else None,
            earlier.get(task),
        )
        apprentice.pause()
    return apprentice.trained(blends_stored(blends), vocabulary, parts)


def _outputs(apprentice: Apprentice, part: Part, rows: Ints) -> Outputs:
    """Every rank of a group computes them all, and so fits the same blend."""
    batches = [part.score(apprentice.design.corpus, some, ()) for some in pieces(rows, PREDICT_BATCH)]
    return {
        task: Output(*map(np.concatenate, zip(*(own[task] for own in batches), strict=True))) for task in part.classes
    }
