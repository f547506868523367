"""All that the reader knows of the codes. A saved model keeps its own list, so that a later one changes nothing."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self

from pydantic import BaseModel

from pathcoder.codes import knowledge
from pathcoder.text.tokenizer import Tokenizer


class Entity(NamedTuple):
    histology: str
    behavior: str
    #: The organs or subsites where it usually arises. Empty for anywhere.
    sites: tuple[str, ...]


class NameList(BaseModel):
    histologies: list[tuple[str, Entity]]
    #: A name, and its organ or subsite.
    sites: list[tuple[str, str]]
    paired: list[str]
    more_specific: dict[str, list[str]]

    @classmethod
    def shipped(cls, histologies: Iterable[tuple[str, str]] = (), sites: Iterable[tuple[str, str]] = ()) -> Self:
        """With a user's codes and terms. Where both lists have a name, the user's says which code it is."""
        ours = [(name, Entity(it.histology, it.behavior, it.sites)) for name, it in knowledge.histology_names()]
        behaviors = {_words(name): entity.behavior for name, entity in ours}
        theirs = [(name, _entity(code, _words(name), behaviors)) for code, name in histologies]
        our_sites = [(name, site.code) for name, site in knowledge.site_names()]
        their_sites = [(name, code) for code, name in sites if len(code) == 4 or code in knowledge.sites()]
        taken = {_words(name) for name, _ in (*theirs, *their_sites)}
        codes = {(_words(name), entity.histology) for name, entity in theirs}
        return cls(
            histologies=[it for it in ours if _words(it[0]) not in taken or (_words(it[0]), it[1].histology) in codes]
            + theirs,
            sites=[it for it in our_sites if _words(it[0]) not in taken] + their_sites,
            paired=[site.code for site in knowledge.sites().values() if site.paired],
            more_specific=knowledge.more_specific(),
        )

    def words(self) -> list[str]:
        return sorted(set(Tokenizer()(" ".join(name for name, _ in (*self.histologies, *self.sites)))))


def _entity(code: str, words: frozenset[str], behaviors: dict[frozenset[str], str]) -> Entity:
    """A user's term has the behavior of the same shipped name, or that its words give, or else its code's usual one."""
    known = knowledge.histologies().get(code)
    usual = Entity(code, known.behaviors[0], known.entities[0].sites) if known else Entity(code, "3", ())
    worded = "2" if "situ" in words else "0" if "benign" in words else "3" if "malignant" in words else usual.behavior
    return usual._replace(behavior=behaviors.get(words, worded))


def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", name.lower())) - {"nos"}
