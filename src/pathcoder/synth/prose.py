"""The invented language of synthetic reports."""

from collections.abc import Callable, Iterable

import numpy as np

from pathcoder.support.arrays import Floats, Ints

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_HEADINGS = ("DIAGNOSIS:", "FINAL DIAGNOSIS:", "IMPRESSION:", "CONCLUSION:")
_DENIALS = ("no evidence of", "negative for", "rule out", "history of")
BEHAVIOR_WORDS = {"3": "invasive", "2": "in situ", "1": "borderline"}


def word(number: int) -> str:
    syllables = []
    number += len(_SYLLABLES)  # two syllables at least
    while number:
        number, digit = divmod(number, len(_SYLLABLES))
        syllables.append(_SYLLABLES[digit])
    return "".join(syllables)


def cumulative(weights: Floats) -> Floats:
    sums = np.cumsum(weights, axis=-1)
    shares: Floats = sums / sums[..., -1:]
    return shares


class _Shares:
    """`np.searchsorted` for many numbers from [0, 1). Most fall in a cell of a fine grid that has only one answer."""

    def __init__(self, ends: Floats) -> None:
        self._ends, self._cells = ends, 1 << len(ends).bit_length()  # a power of two, so that scaling is exact
        at_edges = np.searchsorted(ends, np.arange(self._cells + 1) / self._cells)
        self._answers = np.where(at_edges[:-1] == at_edges[1:], at_edges[:-1], -1).astype(np.int32)

    def find(self, numbers: Floats) -> Ints:
        found: Ints = self._answers.take((numbers * self._cells).astype(np.intp))
        unsure = found < 0
        found[unsure] = self._ends.searchsorted(numbers[unsure])
        return found


class Prose:
    """Reports of about `tokens` words, from a filler of this many distinct `words`."""

    def __init__(self, tokens: int, words: int, registries: int, random: np.random.Generator) -> None:
        self._tokens, self._random = tokens, random
        self._filler = np.array([word(number) for number in range(words)], object)
        self._filler_shares = _Shares(cumulative(np.arange(1, words + 1) ** -1.15))
        self._boilerplate = [" ".join(random.choice(self._filler, 8)) for _ in range(registries)]

    def text(self, registry: int, diagnosis: str, others: Iterable[Callable[[], str]]) -> str:
        """Each of `others` gives a wrong name, which the report may mention and deny."""
        random = self._random
        length = int((self._tokens - 24) * random.lognormal(-0.18, 0.6))
        words = self._filler.take(self._filler_shares.find(random.random(length))).tolist()
        phrases = [f"{_HEADINGS[registry % len(_HEADINGS)]} {diagnosis}.", f"{random.uniform(0.2, 9):.1f} cm."]
        phrases += [
            f"{_DENIALS[random.integers(len(_DENIALS))]} {other()}." for other in others if random.random() < 0.5
        ]
        for phrase in phrases:
            words.insert(random.integers(len(words) + 1), phrase)
        return f"SYNTHETIC REPORT. {' '.join(words)} {self._boilerplate[registry]}"
