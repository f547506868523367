import re
from collections import Counter

from pathcoder.codes import knowledge


def test_a_histology():
    ductal = knowledge.histologies()["8500"]
    assert (ductal.name, ductal.behaviors) == ("Invasive ductal carcinoma", ("3", "2"))
    assert "DCIS" in ductal.entities[1].names
    assert [ductal.arises_at(site) for site in ("C50", "C504", "C71")] == [True, True, False]
    assert knowledge.histologies()["9220"].arises_at("C412"), "within a range"
    assert knowledge.histologies()["9421"].entities[0].reportable


def test_a_site():
    sites = knowledge.sites()
    assert (sites["C341"].name, sites["C341"].paired, sites["C341"].sex) == ("Upper lobe of lung", True, "")
    assert (sites["C61"].paired, sites["C61"].sex) == (False, "male")


def test_the_lists_agree_with_each_other():
    for code, histology in knowledge.histologies().items():
        assert re.fullmatch(r"[89]\d{3}", code)
        assert sorted(histology.behaviors) == sorted(set(histology.behaviors) & set("0123")), code
        assert {site for entity in histology.entities for site in entity.sites} <= set(knowledge.sites()), code
    assert Counter(histology.name for histology in knowledge.histologies().values()).most_common(1)[0][1] == 1
