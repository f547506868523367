"""The one tokenizer, for training and for prediction."""

import re
import unicodedata
from typing import Literal

from pathcoder.support.settings import Settings

#: `scanner` is its compiled twin.
_TOKEN = re.compile(r"[^\W_]+(?:(?<=\d)\.\d[^\W_]*)*")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200d\u2060\ufeff]")


class Tokenizer(Settings):
    """Lower-cased runs of letters and digits, with decimal numbers kept whole.

    Nothing is replaced by a placeholder, since tokens such as `8140`, `n1` and `5q` carry the diagnosis.
    A corpus stores these settings. Any change in behaviour needs a new `version` beside the old one.
    """

    version: Literal[1] = 1

    def __call__(self, text: str) -> list[str]:
        return _TOKEN.findall(self.normalized(text))

    def normalized(self, text: str) -> str:
        """What the tokens are cut from."""
        if not text.isascii():  # scans bring ligatures and soft hyphens
            text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
        return text.lower()
