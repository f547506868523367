"""The compiled loops of `mentions`. Importing this imports Numba."""

from typing import NamedTuple

from pathcoder.support.arrays import Ints
from pathcoder.support.compiled import compiled, has
from pathcoder.text import breaks as br
from pathcoder.text.cues import MARGIN, NO_FINDING, NOUN, NUMBER
from pathcoder.text.mentions import CONJUNCTION, FILLER, FRAGMENT, JOINED, LETTER, QUALIFIER

#: The most gaps in a match, and how far a word may be from the name's rarest one.
_SLACK, _WINDOW = 3, 24
#: Columns of `Mentions`, and one after them with a bit for each of the match's own tokens.
_START, _END, _ASSERTION, _NESTED, _OWN = 2, 3, 8, 9, 10

# Counting the references to arrays would take much of the time.
_loop = compiled(_nrt=False, no_cfunc_wrapper=True)
_inlined = _loop(no_cpython_wrapper=True, forceinline=True)


class Text(NamedTuple):
    roots: Ints
    roles: Ints
    kinds: Ints
    breaks: Ints
    statement: Ints
    section: Ints
    assertion: Ints


@_loop
def scan(
    text: Text,
    offsets: Ints,
    names: Ints,
    conjoined: Ints,
    anchors: Ints,
    order: Ints,
    seconds: Ints,
    first: Ints,
    places: Ints,
    near: Ints,
    found: Ints,
) -> int:
    """Fill `found`, and return the number of its rows, or -1 if there is no room.

    The names whose rarest root is `r` are `order[first[r]:first[r + 1]]`, and `anchors` says where they have it.
    Beside `order`, `seconds` has their next rarest, which rules out most of them.
    `places` is scratch as long as a name, and `near` as long as `first`.
    """
    roots, count = text.roots, 0
    near[:] = -_WINDOW - 1  # the last place of each root, up to a window ahead
    for report in range(len(offsets) - 1):
        begin, end, earliest, ahead = offsets[report], offsets[report + 1], count, offsets[report]
        for at in range(begin, end):
            low, high = max(at - _WINDOW, begin), min(at + _WINDOW + 1, end)
            while ahead < high:
                near[roots[ahead]], ahead = ahead, ahead + 1
            for index in range(first[roots[at]], first[roots[at] + 1]):  # none for -1
                if near[seconds[index]] < low:
                    continue
                name, size = order[index], 0
                while names[name, size, 0] >= 0 and near[names[name, size, 0]] >= low:
                    size += 1
                if names[name, size, 0] >= 0 or (size == 1 and text.roles[at] & FRAGMENT):
                    continue
                words, own = names[name, :size], places[:size]
                exact = _in_order(text, low, high, at, words, anchors[name], own)
                if not (exact or _in_any_order(text, low, high, at, words, anchors[name], own)):
                    continue
                if count == len(found):
                    return -1
                row = found[count]
                if _describe(text, own, conjoined[name], end, row):
                    row[0], row[1], row[_START], row[_END] = report, name, row[_START] - begin, row[_END] - begin
                    count += 1
        _nest(found[earliest:count])
    return count


@_inlined
def _beside(text: Text, left: int, right: int) -> bool:
    """Whether two tokens stand as closely as those of "B-ALL", "grade: 3" or "t(9;22)"."""
    sign = text.breaks[right] & br.MARK
    if right - left != 1 + (text.roles[left + 1] == JOINED) or text.statement[left] != text.statement[right]:
        return False
    letter = text.roles[left] & LETTER and not (text.kinds[left] | text.kinds[right]) & NUMBER
    numbers = text.kinds[left] & text.kinds[right] & NUMBER
    return bool(sign <= br.SLASH or numbers or not (letter or sign in (br.COMMA, br.STOP)))


@_inlined
def _in_order(text: Text, low: int, high: int, at: int, words: Ints, anchor: int, places: Ints) -> bool:
    """Place `words` around `at` with only fillers between, on one statement or on lines that may be one."""
    places[anchor] = at
    for step in (-1, 1):
        place = at
        for word in range(anchor + step, len(words) if step > 0 else -1, step):
            place += step
            while low <= place < high and text.roots[place] != words[word, 0] and text.roles[place] & (FILLER | JOINED):
                place += step
            if not (low <= place < high and text.roots[place] == words[word, 0]):
                return False
            places[word] = place
    for word in range(1, len(words)):
        if words[word, 1] and not _beside(text, places[word - 1], places[word]):
            return False
    for place in range(places[0] + 1, places[-1] + 1):
        if text.statement[place] != text.statement[place - 1] and text.roles[place] != JOINED:
            before, here = text.breaks[place - 1], text.breaks[place]
            wraps = here & br.MARK in (br.NOTHING, br.STOP) and not here & br.BLANK_LINE
            if not wraps or here & br.CAPITAL > before & br.CAPITAL or text.kinds[place - 1] & NOUN:
                return False
    return True


@_inlined
def _in_any_order(text: Text, low: int, high: int, at: int, words: Ints, anchor: int, places: Ints) -> bool:
    """Place each run of tied words as near to `at` as it can be, within the statement."""
    while text.statement[low] != text.statement[at]:
        low += 1
    while text.statement[high - 1] != text.statement[at]:
        high -= 1
    places[:] = -1
    word = 0
    while word < len(words):
        size = 1
        while word + size < len(words) and words[word + size, 1]:
            size += 1
        anchored, fitted = word <= anchor < word + size, 0
        for turn in range(1 if anchored else 2 * max(at - low, high - at - 1)):
            distance = (turn // 2 + 1) * (1 if (turn % 2 == 0) == (word > anchor) else -1)
            place, fitted = at - (anchor - word) if anchored else at + distance, 0
            while fitted < size and low <= place < high and text.roots[place] == words[word + fitted, 0]:
                if has(places[:word], place) or (place == at and not anchored):
                    break
                if fitted and not _beside(text, places[word + fitted - 1], place):
                    break
                places[word + fitted], fitted = place, fitted + 1
                place += 2 if place + 1 < high and text.roles[place + 1] == JOINED else 1
            if fitted == size:
                break
        if fitted < size:
            return False
        word += size
    return True


@_inlined
def _describe(text: Text, places: Ints, conjoined: bool, end: int, row: Ints) -> bool:
    """Fill a row for the words at `places`, unless they belong to different things."""
    start, last, own, ordered = min(places), max(places), 0, True
    for word in range(len(places)):
        own |= 1 << (places[word] - start)
        ordered &= word == 0 or places[word] > places[word - 1]
    gaps, head, said, qualified = 0, -1, 0, False
    for place in range(start, last + 1):
        role, sign = text.roles[place], text.breaks[place] & br.MARK
        if place > start and role != JOINED:
            gaps += (sign == br.DASH) + 2 * (sign == br.COLON and not text.kinds[place] & NUMBER)
        if own >> (place - start) & 1:
            said |= 0 if qualified else text.assertion[place]  # a name's own "without" does not deny it
            head = place if head < 0 and text.kinds[place] & NOUN and not qualified else head
            qualified |= role & QUALIFIER > 0
        elif role & QUALIFIER or (text.kinds[place] & (NOUN | MARGIN) and role != JOINED):
            return False
        else:
            gaps += not role & (FILLER | JOINED) or (role & CONJUNCTION > 0 and not conjoined)
    whole = text.assertion[start if head < 0 else head]
    if text.statement[start] != text.statement[last]:
        whole |= text.assertion[start]
    if gaps > _SLACK or said & NO_FINDING & ~whole:  # "carcinoma, possibly squamous" is only a carcinoma
        return False
    row[_START], row[_END] = start, last + 1 + (last + 1 < end and text.roles[last + 1] == JOINED)
    row[4], row[5], row[6], row[7] = gaps, ordered, text.statement[start], text.section[start]
    row[_ASSERTION], row[_NESTED], row[_OWN] = said | whole, 0, own
    return True


@_inlined
def _nest(found: Ints) -> None:
    """Mark each of a report's matches whose tokens are some of another's."""
    for inner in range(len(found)):
        for step in (-1, 1):
            outer = inner + step
            while 0 <= outer < len(found) and abs(found[outer, _START] - found[inner, _START]) <= 2 * _WINDOW:
                if found[outer, _START] <= found[inner, _START] and found[inner, _END] <= found[outer, _END]:
                    own = found[inner, _OWN] << (found[inner, _START] - found[outer, _START])
                    if own != found[outer, _OWN] and own & found[outer, _OWN] == own:
                        found[inner, _NESTED] = 1
                        found[inner, _ASSERTION] |= found[outer, _ASSERTION] & NO_FINDING
                outer += step
