"""A report's words, from text that came as RTF or HTML, or with its line breaks spelt out."""

import re
import warnings

RTF = "{\\rtf"
_BRACE = re.compile(r"\\.|[{}]", re.S)
_TAGS = (
    "a|abbr|article|b|big|blockquote|body|br|caption|center|code|col|colgroup|dd|del|div|dl|dt|em|font|footer|h[1-6]|"
    "head|header|hr|html|i|img|ins|li|link|main|meta|o:p|ol|p|pre|s|script|section|small|span|strike|strong|style|sub|"
    r"sup|table|tbody|td|tfoot|th|thead|title|tr|tt|u|ul|label|form|input|nobr|wbr|mark|xml|(?:[ovwm]|st\d):\w+"
)
_IS_HTML = re.compile(rf"<(?:br ?/?|p|html|(?:br|p|div) \w+=[^<>]*|/(?:{_TAGS}))>", re.I)
_BLOCK = re.compile(r"</?(?:br|p|div|tr|li|dt|dd|h[1-6r]|table|pre|title|blockquote|caption|section)\b", re.I)
_CELL = re.compile(r"<t[dh]\b", re.I)
#: The start of `<5 mm` or `<NAME>`, which are words.
_ATTRIBUTES = r"\s+(?:[\w:-]+\s*=|nowrap|border|noshade|compact|checked|disabled|hidden)[^<>]*"
_NO_TAG = re.compile(rf"<(?!/?(?:{_TAGS})(?:{_ATTRIBUTES}|\s*/?)>|!--|!doctype|!\[(?:end)?if|\?xml)", re.I)
_NO_ENTITY = re.compile(r"&(?!#\w+;|[a-z]\w+;|nbsp)", re.I)
_EXPONENT = re.compile(r"(?<=\d)<sup>(?=-?\d)", re.I)
#: As HL7 and Excel spell them, and as programs do.
_FORMATS_BREAK = re.compile(r"\\(?:\.br|X0D0A|X0D\\\\X0A|X0[AD])\\|_x000D_(?:_x000A_|\r?\n)?|_x000A_")
#: A backslash typed for a slash may come before such a word, as in `ER\negative` or `left\right`.
_NO_BREAK = (
    r"neg|normal|nod[eu]|nipple|neck|necro|new|right|re[cs]t|renal|report|tumou?r|tub[eu]|tissue|(?<=T\d\\)n[0-3x]"
)
_PROGRAMS_BREAK = re.compile(rf"\\{{1,2}}(?!{_NO_BREAK})(?:r\\{{1,2}}n|[rnt])")
#: RTF's own commands that start with an `n` go on as `\nowidctlpar`, `\nestcell` and `\nextfile` do.
_BREAK_IN_RTF = re.compile(r"(?<!\\)(?:\\r\\n|\\n(?!o[^vm\W]|e[sx]t|ewt))")
#: Hidden text, and what was struck out with changes tracked.
_UNSEEN_IN_RTF = re.compile(r"(?<!\\)\\(?:v|deleted)\b(?:(?!\\(?:v0|deleted0|plain)\b)(?:\\.|[^{}\\]))*", re.S)


def plain_text(text: str) -> str:
    """Raises `ValueError` with a message that is safe to print."""
    if "\\" in text or "_x000" in text:
        text = _FORMATS_BREAK.sub("\n", text)
        if "{\\\\rtf" in text:  # from a database's dump, which doubles each backslash
            text = re.sub(r"\\(.)", lambda found: "\n" if found[1] in "rn" else found[1], text)
        text = _without_rtf(text) if RTF in text else with_line_breaks(text)
    return _without_html(text) if "<" in text and _IS_HTML.search(text) else text


def with_line_breaks(text: str) -> str:
    """In text that has real line breaks, `\\n` is no break, as in `ER\\negative`."""
    if ("\\n" not in text and text.count("\\r") < 3) or re.search(r"[\r\n]", text.strip()):
        return text
    return _PROGRAMS_BREAK.sub(lambda found: "\t" if found[0][-1] == "t" else "\n", text)


def _without_rtf(text: str) -> str:
    """The library reads one document, and would drop the text around it."""
    from striprtf.striprtf import rtf_to_text

    pieces, end = [], 0
    while (start := text.find(RTF, end)) >= 0:
        pieces.append(text[end:start])
        end = _end_of_group(text, start)
        document = _UNSEEN_IN_RTF.sub("", _BREAK_IN_RTF.sub("\n", text[start:end]))
        try:
            words = rtf_to_text(document)  # type: ignore[no-untyped-call]
            pieces.append(words.encode("utf-16", "surrogatepass").decode("utf-16").replace("\0", "").strip())
        except (ValueError, LookupError, TypeError, OverflowError):  # its messages can quote the text
            raise ValueError("its RTF is damaged; export the text again, or as plain text") from None
    return "".join([*pieces, text[end:]])


def _end_of_group(text: str, start: int) -> int:
    depth = 0
    for brace in _BRACE.finditer(text, start):
        if not (depth := depth + (brace[0] == "{") - (brace[0] == "}")):
            return brace.end()
    raise ValueError("its RTF never ends, so it was cut off; export the text again, or as plain text")


def _without_html(text: str) -> str:
    """Where a few tags stand in plain text, its own line breaks count too."""
    from bs4 import BeautifulSoup, ParserRejectedMarkup

    page = _EXPONENT.sub("<sup>^", _NO_TAG.sub("&lt;", _NO_ENTITY.sub("&amp;", text)))
    if page.rfind("<!--") > page.rfind("-->"):
        raise ValueError("its HTML has a comment that never ends, so it was cut off; export the text again")
    is_laid_out = page.lstrip().startswith("<") and page.rstrip().endswith(">") and _BLOCK.search(page)
    if is_laid_out and "<pre" not in page.lower():
        page = " ".join(page.split())
    try:
        with warnings.catch_warnings(action="ignore"):  # they quote the text
            words = BeautifulSoup(_BLOCK.sub(r"\n\g<0>", _CELL.sub(r" \g<0>", page)), "html.parser").get_text()
    except ParserRejectedMarkup:
        raise ValueError("its HTML is damaged; export the text again, or as plain text") from None
    return "\n".join(filter(None, (" ".join(line.split()) for line in words.replace("\0", "").splitlines())))
