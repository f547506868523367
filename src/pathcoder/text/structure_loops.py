"""The compiled loops of `structure`. Importing this imports Numba. All but `mark` see the arrays of one report.

The flags of `breaks` and `cues` are compiled in, so a change to their numbers needs this file saved again.
"""

import numpy as np

from pathcoder.support.arrays import Ints
from pathcoder.support.compiled import compiled, has
from pathcoder.text import breaks as br
from pathcoder.text import cues as cue
from pathcoder.text.cues import Assertion, Section
from pathcoder.text.structure import ANSWER, BACKWARD, FORWARD, SECTION, SIZE, WEAK, WORDS

_DENIED, _EARLIER, _SUSPECTED, _DIFFERENTIAL, _HEDGED, _CLEAR, _ASIDE, _ASKED = map(int, Assertion)
_NONE, _DIAGNOSIS, _, _, _COMMENT, _, _, _SPECIMEN, _HISTORY, _, _BOILERPLATE = map(int, Section)
#: How many words a cue reaches beyond itself or a list's last comma, and how many make a line that may have wrapped.
_REACH, _FULL_LINE = 12, 6
#: A phrase can end with these.
_HEAD = cue.NOUN | cue.FEATURE
#: Only the forms of "to be" are of both kinds.
_IS = cue.TAIL | cue.DANGLING

#: For functions that Python never calls, which compile sooner without the wrappers.
_helper = compiled(no_cpython_wrapper=True, no_cfunc_wrapper=True)


@compiled
def mark(
    offsets: Ints,
    words: Ints,
    kinds: Ints,
    breaks: Ints,
    cues: Ints,
    first: Ints,
    statement: Ints,
    section: Ints,
    assertion: Ints,
) -> None:
    """Fill the last three. The cues that start with word `w` are `cues[first[w]:first[w + 1]]`."""
    for report in range(len(offsets) - 1):
        own = slice(offsets[report], offsets[report + 1])
        starts = _starts(kinds[own], breaks[own])
        found = _cues(words[own], breaks[own], starts, cues, first)
        _sections(kinds[own], breaks[own], starts, found, cues, section[own])
        _assertions(kinds[own], breaks[own], starts, found, cues, assertion[own])
        number = -1
        for at in range(len(starts) - 1):
            number += starts[at]
            statement[offsets[report] + at] = number


@_helper
def _starts(kinds: Ints, breaks: Ints) -> Ints:
    """Whether each token, and the end, starts a statement. A wrapped line does not, even after a scan's full stop."""
    starts, line = np.ones(len(kinds) + 1, np.int32), 0
    cased, prose = has(breaks >= br.CAPITAL, True), has(breaks & (br.MARK | br.LINE), br.STOP)
    for at in range(1, len(kinds)):
        sign, capital, last = breaks[at] & br.MARK, breaks[at] >= br.CAPITAL, kinds[at - 1]
        if sign == br.SEMICOLON:
            starts[at] = not last & kinds[at] & cue.NUMBER  # t(9;22)
        elif sign in (br.COLON, br.MINUS) or kinds[at] & cue.OR or not (sign >= br.STOP or breaks[at] & br.LINE):
            starts[at] = sign == br.MINUS
        elif sign in (br.NOTHING, br.SLASH, br.COMMA, br.STOP) and not breaks[at] & br.BLANK_LINE:
            alike = not kinds[at] & cue.NUMBER and (breaks[at - 1] >= br.CAPITAL or not capital)
            answer = breaks[at - 1] & br.MARK in (br.DASH, br.QUESTION, br.COLON) and capital
            answer = answer or (kinds[max(at - 2, 0)] & _HEAD > 0 and breaks[at - 1] & br.MARK == br.NOTHING)
            unfinished = kinds[at] & cue.FOLLOWING or (last & cue.MODIFIER and not answer)
            unstopped = prose and sign == br.NOTHING and not last & (_HEAD | cue.TAIL | cue.MARGIN | cue.NUMBER)
            wrapped = at - line >= _FULL_LINE and ((unstopped and not answer) or (cased and not capital))
            goes_on = last & cue.DANGLING or (alike and (unfinished or wrapped))
            starts[at] = not (goes_on or sign in (br.SLASH, br.COMMA))
        if breaks[at] & br.LINE or (sign == br.STOP and not capital):
            line = at
    return starts


@_helper
def _cues(words: Ints, breaks: Ints, starts: Ints, cues: Ints, first: Ints) -> Ints:
    """The longest cue that starts at each token and is within no other, or -1."""
    found, at = np.full(len(words), -1, np.int32), 0
    while at < len(words):
        size = 1
        for row in range(first[words[at]], first[words[at] + 1] if words[at] >= 0 else 0):
            same = 1
            while same < cues[row, SIZE] and not starts[at + same] and words[at + same] == cues[row, WORDS + same]:
                if breaks[at + same] & br.MARK in (br.DASH, br.COMMA, br.COLON):
                    break
                same += 1
            if same == cues[row, SIZE]:
                found[at], size = row, same
                break
        at += size
    return found


@_helper
def _sections(kinds: Ints, breaks: Ints, starts: Ints, found: Ints, cues: Ints, sections: Ints) -> None:
    """A heading also starts a statement, and is then no longer `found` as any other kind of cue."""
    section, body, opening, earlier, bare = _NONE, 0, 0, False, not has(breaks > 0, True)
    for at in range(len(kinds)):
        row, sign = found[at], breaks[at] & br.MARK
        if starts[at]:
            opening, earlier = at, False
        if row >= 0 and cues[row, SECTION] and (starts[at] or not kinds[at - 1] & (cue.DANGLING | cue.SEE)):
            end = at + cues[row, SIZE]
            after = breaks[end] if end < len(kinds) else 0
            colon, capital = after & br.MARK == br.COLON, breaks[at] >= br.CAPITAL
            set_off = after & br.MARK in (br.DASH, br.OPEN, br.STOP) or after & br.LINE
            runs_on = end < len(kinds) and kinds[end] & cue.LINK and cues[row, SECTION] != _BOILERPLATE
            if cues[row, SIZE] > 1 and not cues[row, WEAK]:
                heads = bare or colon or ((starts[at] or capital) and not runs_on)
            else:
                titled = capital and (starts[at] or after >= br.CAPITAL) and not runs_on
                alone = (bare or titled) and cues[row, SECTION] == _DIAGNOSIS and kinds[at] & cue.TAIL > 0
                heads = alone or (colon and (starts[at] or capital)) or (starts[at] and capital and set_off)
            if heads:
                section, body, opening, starts[at], found[at] = cues[row, SECTION], end, at, True, -1
        if section in (_NONE, _SPECIMEN, _HISTORY, _BOILERPLATE, _COMMENT) and at > body:
            named = kinds[at - 1] & cue.PROCEDURE or (at > opening + 1 and kinds[at - 2] & cue.PROCEDURE)
            if (
                sign in (br.COLON, br.DASH)
                and named
                and opening >= body
                and not earlier
                and not kinds[at - 1] & cue.NUMBER
            ):
                section = _DIAGNOSIS
                sections[opening:at] = section
            elif breaks[at] & br.BLANK_LINE and sign != br.COLON and section != _COMMENT:
                section = _NONE
        earlier |= found[at] >= 0 and cues[row, FORWARD] == _EARLIER and at == opening
        sections[at] = section


@_helper
def _assertions(kinds: Ints, breaks: Ints, starts: Ints, found: Ints, cues: Ints, flags: Ints) -> None:
    for at in range(len(kinds)):
        row, sign = found[at], breaks[at] & br.MARK
        if sign == br.EMPTY_BOX:
            _forward(kinds, breaks, starts, at, at, _ASIDE, flags)
        if breaks[at] & br.QUERY or (sign == br.QUESTION and at == 0):
            _forward(kinds, breaks, starts, at, at, _SUSPECTED | _ASKED, flags)
        if kinds[at] & cue.FOR and not starts[at] and kinds[at - 1] & cue.PROCEDURE:  # "excision for melanoma"
            _forward(kinds, breaks, starts, at, at + 1, _EARLIER, flags)
        if kinds[at] & cue.YEAR and not starts[at] and _dates_a_disease(kinds, starts, at):
            _backward(kinds, breaks, starts, at, _EARLIER, flags)
        end = at + cues[row, SIZE] if row >= 0 else at
        if row >= 0 and cues[row, ANSWER] and kinds[at] & cue.NUMBER and _is_count(kinds, breaks, end):
            of_nodes = has(kinds[end + 1 : end + 3] & cue.MARGIN, cue.MARGIN) and not starts[end + 1]  # "(0/9 nodes)"
            if at and sign in (br.COLON, br.OPEN, br.DASH) and kinds[at - 1] & cue.NOUN and not of_nodes:
                _backward(kinds, breaks, starts, at, _CLEAR, flags)
            _forward(kinds, breaks, starts, at, end + 1, _CLEAR, flags)
        elif sign == br.MINUS or (row >= 0 and cues[row, ANSWER] and _answers(kinds, breaks, starts, at, end)):
            _backward(kinds, breaks, starts, at, _DENIED, flags)
        elif sign == br.QUESTION and not kinds[at] & cue.YES:
            _backward(kinds, breaks, starts, at, _SUSPECTED | _ASKED, flags)
        if row < 0 or (sign == br.HYPHEN and cues[row, SIZE] == 1 and cues[row, BACKWARD] != _ASIDE):
            continue
        if cues[row, BACKWARD] and at and (not starts[at] or sign == br.DASH):
            _backward(kinds, breaks, starts, at, cues[row, BACKWARD], flags)
        elif at and cues[row, FORWARD] == _DENIED and kinds[at] & cue.DANGLING and kinds[at - 1] & _IS == _IS:
            _backward(kinds, breaks, starts, at, _SUSPECTED, flags)  # "lymphoma is not evaluated"
        if end < len(kinds):
            lists = breaks[end] & br.MARK == br.COLON and cues[row, BACKWARD] == _DENIED  # "Not identified: ..."
            flag = _DENIED if lists else cues[row, FORWARD]
            numbered = cues[row, ANSWER] and kinds[end] & cue.NUMBER  # "No 5", or a table's next cell
            if (
                flag and not (starts[end] or numbered) and not (flag == _EARLIER and flags[at] & _HEDGED)
            ):  # "c/w the known ..."
                _forward(kinds, breaks, starts, at, end, flag, flags)
    last = len(kinds) - 1
    while last > 0 and not starts[last]:
        last -= 1
    if last > 0 and breaks[last] & br.MARK == br.MINUS:  # no break is kept after the last word, so it may have one too
        flags[last:] |= np.uint8(_SUSPECTED)


@_helper
def _is_count(kinds: Ints, breaks: Ints, at: int) -> bool:
    """Whether `at` is the 12 of "0/12"."""
    return at < len(kinds) and breaks[at] & br.MARK == br.SLASH and kinds[at] & cue.NUMBER > 0


@_helper
def _dates_a_disease(kinds: Ints, starts: Ints, year: int) -> bool:
    """As in "melanoma 2018" and "melanoma in 2018", but not "WHO 2016"."""
    return bool(
        kinds[year - 1] & cue.NOUN
        or (not starts[year - 1] and kinds[year - 2] & cue.NOUN and kinds[year - 1] & cue.LINK)
    )


@_helper
def _answers(kinds: Ints, breaks: Ints, starts: Ints, at: int, end: int) -> bool:
    """Whether tokens `at` to `end` are all of a field's answer: a break or the next field follows."""
    if at == 0 or breaks[at] & br.MARK not in (br.COLON, br.DASH, br.QUESTION, br.OPEN):
        return at > 0 and starts[end] > starts[at] and kinds[at - 1] & cue.NOUN > 0  # a table's row
    if breaks[at] & br.MARK == br.OPEN:
        return bool(starts[end] or breaks[end] & br.MARK == br.CLOSE)
    if starts[end] or breaks[end] & br.MARK in (br.COMMA, br.OPEN, br.CLOSE, br.DASH):
        return True
    return bool(breaks[end] >= br.CAPITAL and has(breaks[end + 1 : end + 5] & br.MARK, breaks[at] & br.MARK))


@_helper
def _ahead(kinds: Ints, breaks: Ints, starts: Ints, at: int) -> int:
    """The kinds of the words from `at` to the clause's end."""
    ahead = kinds[at]
    for place in range(at + 1, min(at + 2 * _REACH, len(kinds))):
        if starts[place] or kinds[place] & cue.TURN or breaks[place] & br.MARK in (br.DASH, br.COLON):
            break
        ahead |= kinds[place]
    return int(ahead)


@_helper
def _forward(kinds: Ints, breaks: Ints, starts: Ints, cue_at: int, first: int, flag: int, flags: Ints) -> None:
    """Flag what the cue from `cue_at` to `first` speaks of: a phrase, or a list of them."""
    if first == len(kinds):
        return
    denial, listed, given = flag & (_DENIED | _CLEAR) > 0, breaks[first] & br.MARK == br.COLON, flag
    if denial:
        for at in range(cue_at - 1, max(cue_at - _REACH, -1), -1):
            if starts[at + 1] or kinds[at] & cue.NOUN:
                break
            if kinds[at] & cue.MARGIN:
                given = _CLEAR
    item, seen, depth = first, 0, 0  # where this item of the list began, the kinds of its words, and open brackets
    for at in range(first, len(kinds)):
        kind, sign = kinds[at], breaks[at] & br.MARK if at > first else br.NOTHING
        depth += (sign == br.OPEN) - (sign == br.CLOSE)
        if at > first and starts[at]:
            if not (listed and sign in (br.DASH, br.SEMICOLON) and not breaks[at] & br.BLANK_LINE):
                return
            item, seen, given = at, 0, given | _SUSPECTED * (at - item > 4 or not denial)
        elif sign == br.COLON:  # only "Previous biopsy: ..." and "The differential includes: ..." go on
            if not (
                flag == _DIFFERENTIAL or (flag == _EARLIER and starts[cue_at] and item == first and not seen & cue.NOUN)
            ):
                return
        elif (
            (sign == br.DASH and not kind & cue.OR)
            or depth < 0
            or at - item > _REACH
            or (
                at > first
                and (kind & cue.TURN or (kinds[at - 1] & cue.NOUN and breaks[at] == br.CAPITAL > breaks[at - 1]))
            )
        ):
            return
        elif sign in (br.COMMA, br.SLASH, br.CLOSE) or kind & (cue.OR | cue.AND):
            ahead = _ahead(kinds, breaks, starts, at)
            if not (sign == br.SLASH or ahead & cue.OR or listed or depth or flag == _DIFFERENTIAL):
                if (ahead & cue.VERB and seen) or flag == _HEDGED:
                    return
                if not ahead & cue.AND:
                    if not (seen & cue.NOUN and starts[cue_at]) or given == _CLEAR:
                        return
                    given = _SUSPECTED if denial else given | _SUSPECTED
                elif denial and first - cue_at == 1 and not kinds[cue_at] & cue.NUMBER:  # "no atypia and carcinoma"
                    given = _SUSPECTED
                elif flag == _EARLIER and seen & cue.PROCEDURE:  # "previous biopsy and melanoma"
                    given |= _SUSPECTED
            item, seen = at, 0
        elif denial and seen & _HEAD and not depth:  # the phrase is whole, unless a link follows
            if kind & cue.LINK:
                seen, given = 0, _CLEAR if seen & cue.FEATURE else given
            elif not (kind & cue.TAIL or (kind & cue.NOUN and _ahead(kinds, breaks, starts, at) & cue.OR)):
                return
        if kind & cue.VERB and (item > first or (flag & (_EARLIER | _ASIDE) and at > first)):
            return
        if kind & cue.PRESENT and flag == _EARLIER:
            return
        seen |= kind
        flags[at] |= given


@_helper
def _backward(kinds: Ints, breaks: Ints, starts: Ints, cue_at: int, flag: int, flags: Ints) -> None:
    """Flag the subject of the cue at `cue_at`: a phrase, or a list of them."""
    if flag == _ASIDE and not (kinds[cue_at - 1] & cue.NOUN and breaks[cue_at] & br.MARK <= br.HYPHEN):
        return  # only as in "cancer risk"
    first, seen, item, depth = cue_at, 0, cue_at, int(breaks[cue_at] & br.MARK in (br.CLOSE, br.COLON))
    for at in range(cue_at - 1, max(cue_at - 2 * _REACH, -1), -1):
        kind, later, sign = kinds[at], kinds[at + 1], breaks[at + 1] & br.MARK if at + 1 < cue_at else br.NOTHING
        depth += (sign == br.CLOSE) - (sign == br.OPEN)
        if at + 1 < cue_at and (starts[at + 1] or sign in (br.DASH, br.COLON) or kind & cue.TURN or depth < 0):
            break
        if sign == br.COMMA and not (seen & (cue.OR | cue.AND) and not seen & cue.FEATURE and item - at <= _REACH):
            break
        joined = sign in (br.COMMA, br.SLASH, br.OPEN) or later & (cue.OR | cue.AND | cue.LINK | cue.TAIL | cue.NOUN)
        apart = not joined or (seen & cue.FEATURE and not (later & cue.OR or sign == br.SLASH))
        if kind & cue.NOUN and at + 1 < cue_at and flag & (_ASKED | _EARLIER) == 0 and apart:
            break
        if flag == _ASIDE and (kind & (cue.LINK | cue.AND) or sign > br.SLASH):
            break
        if at + 1 == cue_at and breaks[cue_at] & br.MARK == br.COMMA and flag == _DENIED:
            break
        first, seen, item = at, seen | kind, at if sign == br.COMMA else item
    if flag == _DENIED and breaks[cue_at] & br.MARK >= br.QUESTION and not seen & (cue.MARGIN | cue.FEATURE):
        label = first  # the rest of a short label, as in "Carcinoma, ovaries: absent", is in doubt
        while not starts[label] and cue_at - label < _FULL_LINE and breaks[label] & br.MARK not in (br.DASH, br.COLON):
            label -= 1
        flags[label:first] |= np.uint8(_SUSPECTED * starts[label])
    flags[first:cue_at] |= np.uint8(_CLEAR if flag == _DENIED and seen & (cue.MARGIN | cue.FEATURE) else flag)
