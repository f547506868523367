"""Finding the names of histologies or sites in reports, and how each report speaks of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from pathcoder.support.arrays import Ints
from pathcoder.text import breaks as br
from pathcoder.text import spelling, structure
from pathcoder.text.slips import Roots, Slips
from pathcoder.text.structure import Structure
from pathcoder.text.tokenized import Tokenized
from pathcoder.text.tokenizer import Tokenizer
from pathcoder.text.word_lists import among, lengths_of, looked_up
from pathcoder.text.word_values import WordValues
from pathcoder.text.words import stem

#: What a token is to the matcher, besides its root. `JOINED` is the second half of a compound.
FILLER, CONJUNCTION, QUALIFIER, LETTER, FRAGMENT, JOINED, _PREFIX = (1 << bit for bit in range(7))
_ROLES = {
    FILLER: spelling.FILLERS,
    CONJUNCTION: spelling.CONJUNCTIONS,
    QUALIFIER: spelling.QUALIFIERS,
    FRAGMENT: {"ca"},
}
_ROLES_OF = {word: sum(role for role in _ROLES if word in _ROLES[role]) for word in chain(*_ROLES.values())}
_NOTE = re.compile(r"\[[^\]]*\]?|(?<=\s)\([^)]*\)?|\bnot otherwise specified\b", re.I)
_LETTERS = {letter: 2 << bit for bit, letter in enumerate(ascii_lowercase)}
_OTHER, _ANY = 1, (1 << 27) - 1
_BLOCK, _REMEMBERED = 4096, 1 << 17


class Mentions(NamedTuple):
    """An entry for each place where a name was found, in order of report."""

    #: A position in `rows`, and one in the names.
    report: Ints
    name: Ints
    #: Its first token in the report, and the one after its last.
    start: Ints
    end: Ints
    #: How many other words stand within it, up to 3. Fillers are free; a dash counts as one, and a colon as two.
    gaps: Ints
    #: 1 if its words stand as they do in the name.
    ordered: Ints
    #: As in `Structure`. It is a finding if `assertion & cues.NO_FINDING` is 0.
    statement: Ints
    section: Ints
    assertion: Ints
    #: 1 if a longer name was found in the same words and more. It then has that one's assertion too.
    nested: Ints


class NameFinder:
    """Finds `names` whose words stand close together within a statement, in any order.

    Case, inflection, British spelling, Roman numerals, split or joined compounds and slips of spelling make no
    difference, and notes in brackets are dropped from a name. Its letters, numbers and hyphenated abbreviations must
    stand right beside their neighbours. Only a name in its exact order may run on over a line's end.

    >>> found = NameFinder(["alveolar rhabdomyosarcoma"]).find(corpus, rows)  # doctest: +SKIP
    >>> findings = (found.assertion & NO_FINDING == 0) & (found.nested == 0)  # doctest: +SKIP

    To find several lists, call `structure.read` once, and `within` for each.
    """

    def __init__(self, names: Sequence[str], meanings: Sequence[Hashable] | None = None) -> None:
        """Of the names that read alike and have one of `meanings` in common, only the first is found."""
        scanned = Tokenizer().scan([_NOTE.sub(" ", name) for name in names])
        words, breaks = scanned.spelt.tobytes().decode().split(" ")[:-1], scanned.breaks.tolist()
        spans = list(pairwise([0, *np.cumsum(scanned.counts).tolist()]))
        known = Counter[str]()
        for word, count in Counter(words).items():
            known[_root(word)] += count
        for start, end in spans:
            known.update(_root(a + b) for a, b in pairwise(words[start:end]) if spelling.PREFIX.fullmatch(a))
        self._roots = {root: number for number, root in enumerate(sorted(known))}
        self._prefixes = {root[:size] for root in known for size in range(3, len(root))} - _ROLES_OF.keys() | {"non"}
        self._slips = Slips(root for root, _ in known.most_common())
        self._sequels = WordValues.listed(_sequels(self._prefixes, [*known, *spelling.ALIKE]))
        self._values, self._compound = WordValues(self._read), lru_cache(_REMEMBERED)(self._join)

        read = dict(zip(distinct := list(set(words)), self._read(distinct).tolist(), strict=True))
        parsed = [self._parse(words[start:end], breaks[start:end], read) for start, end in spans]
        #: For each name, the root of each word or -1, and whether that must come right after the one before.
        self._names = np.full((len(names), max(map(len, parsed), default=0) + 1, 2), -1, np.int32)
        filled = np.arange(self._names.shape[1]) < np.array(list(map(len, parsed)), int)[:, None]
        self._names[filled] = np.fromiter(chain.from_iterable(chain.from_iterable(parsed)), np.int32).reshape(-1, 2)
        self._conjoined = np.array([not spelling.CONJUNCTIONS.isdisjoint(words[a:b]) for a, b in spans], bool)
        # A name is tried only where its least used root occurs.
        roots = self._names[:, :, 0]
        uses = np.append(np.bincount(roots[roots >= 0], minlength=len(known)), roots.size + 1)
        self._anchors = uses[roots].argmin(axis=1)
        anchored = roots[np.arange(len(names)), self._anchors]
        alike = zip(map(tuple, parsed), self._conjoined.tolist(), meanings or range(len(names)), strict=True)
        firsts = np.sort(np.array([*{key: name for name, key in reversed([*enumerate(alike)])}.values()], np.int64))
        self._order = firsts[np.argsort(anchored[firsts], kind="stable")]
        rarest = np.take_along_axis(roots, uses[roots].argsort(axis=1)[:, :2], axis=1)[self._order]
        self._seconds = np.where(rarest[:, -1] < 0, rarest[:, 0], rarest[:, -1])
        self._first = np.searchsorted(anchored[self._order], np.arange(len(known) + 1))

    def find(self, reports: Tokenized, rows: Ints) -> Mentions:
        """What is found in a report does not depend on the others."""
        parts = []
        for first in range(0, max(len(rows), 1), _BLOCK):
            found = self.within(structure.read(reports, rows[first : first + _BLOCK]))
            parts.append(found._replace(report=found.report + first))
        return Mentions(*map(np.concatenate, zip(*parts, strict=True)))

    def within(self, text: Structure) -> Mentions:
        from pathcoder.text.mention_loops import Text, scan  # Numba is slow to import

        packed = self._values(text.words).take(text.tokens)
        roles = packed.astype(np.uint8)
        roots = np.right_shift(packed, 8, out=packed)
        may_join = roles[:-1] & _PREFIX > 0
        may_join[text.offsets[(text.offsets > 0) & (text.offsets < len(roots))] - 1] = False
        at, size = np.flatnonzero(may_join), len(text.words)
        at = at.compress(text.breaks[at + 1] & br.MARK <= br.DASH)
        sequels = self._sequels.at(text.words, text.tokens[at])
        at = at.compress(sequels & _initials.at(text.words, text.tokens[at + 1]) > 0)
        pairs, which = np.unique(text.tokens[at] * size + text.tokens[at + 1], return_inverse=True)
        joined = [self._compound(text.words[pair // size], text.words[pair % size]) for pair in pairs.tolist()]
        whole = np.array([-2 if root is None else root for root in joined], np.int32)[which]
        at, whole = at[whole > -2], whole[whole > -2]
        roots[at], roles[at] = whole, 0
        roots[at + 1], roles[at + 1] = -1, JOINED

        arrays = Text(roots, roles, text.kinds, text.breaks, text.statement, text.section, text.assertion)
        names = self._names, self._conjoined, self._anchors, self._order, self._seconds, self._first
        found = np.empty((len(roots) // 4 + 16, len(Mentions._fields) + 1), np.int64)
        scratch = np.empty(self._names.shape[1], np.int64), np.empty(len(self._first), np.int64)
        while (count := scan(arrays, text.offsets.astype(np.int64), *names, *scratch, found)) < 0:
            found = np.empty((4 * len(found), found.shape[1]), np.int64)
        return Mentions(*np.ascontiguousarray(found[:count, :-1].T, np.int32))

    def _read(self, words: list[str]) -> Ints:
        """Each one's root's number or -1, above a byte of roles."""
        roots, roles = _rooted(tuple(words))
        numbers = looked_up(self._roots, -1, roots.all)
        for place, meant in self._slips.meant(roots):
            if numbers[place] < 0 and not spelling.is_real(words[place]):
                numbers[place] = self._roots[meant]
        return numbers << 8 | roles | np.int32(_PREFIX) * among(self._prefixes, words)

    def _join(self, first: str, second: str) -> int | None:
        """The root of their compound. `non` joins any word, so that "non-small" is never "small"."""
        if len(second) < 3 and not second.isdecimal():
            return None
        return self._roots.get(_root(first + second), -1 if first == "non" else None)

    def _parse(self, words: list[str], breaks: list[int], read: dict[str, int]) -> list[tuple[int, bool]]:
        name: list[tuple[int, bool]] = []
        at, ties_next = 0, False
        while at < len(words):
            word, before, after = words[at], words[at - 1] if at else "", words[at + 1] if at + 1 < len(words) else ""
            whole = self._compound(word, after) if read[word] & _PREFIX else None
            graded = before in ("type", "grade") and len(word) <= 3
            if word not in spelling.FILLERS or graded or (word == "type" and 0 < len(after) <= 3):
                number, short = _root(word).isdecimal(), len(word) <= 2 and whole is None
                hyphenated = breaks[at] & br.MARK in (br.HYPHEN, br.SLASH) and breaks[at - 1] >= br.CAPITAL
                tied = ties_next or graded or number or word in spelling.RESULTS or (short and not after)
                tied = tied or (hyphenated and len(before) <= 4)
                kept_before = bool(name) and (before not in spelling.FILLERS or graded)
                name.append((read[word] >> 8 if whole is None else whole, tied and kept_before))
                ties_next = short and not graded and not (number and kept_before)
            at += 1 if whole is None else 2
        return name


def _root(word: str) -> str:
    return stem(spelling.ALIKE.get(word, word))


@lru_cache(1)
def _rooted(words: tuple[str, ...]) -> tuple[Roots, Ints]:
    """Their roots, and the roles that they have for any names. Each finder asks about the same new words in turn."""
    roles = looked_up(_ROLES_OF, 0, words) | np.int32(LETTER) * (lengths_of(words) == 1)
    return Roots(list(map(_root, words))), roles


def _outline(word: str) -> str:
    """Without the letters that British spelling adds. A root's is its word's, less up to three letters at the end."""
    return word.replace("a", "").replace("o", "").replace("u", "")


def _initial(word: str) -> int:
    """A bit for the first letter of its outline, if any compound that it ends has that letter in its root."""
    outline = _outline(word)
    return _LETTERS.get(outline[0], _OTHER) if len(outline) > 3 else _OTHER


_initials = WordValues.each(_initial)


def _sequels(prefixes: set[str], roots: list[str]) -> dict[str, int]:
    """For each prefix, the `_initial`s of the words that it might join into a root. That spares trying most pairs."""
    following = defaultdict[str, int](int)
    for own in map(_outline, roots):
        for size, letter in enumerate(own):
            following[own[:size]] |= _LETTERS.get(letter, _OTHER)
    return {prefix: following[_outline(prefix)] | _OTHER for prefix in prefixes} | {"non": _ANY}
