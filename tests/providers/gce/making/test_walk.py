"""The rules hold while MIGs are made and removed, and the walk notices if the guard is gone."""

import os

import pytest

from providers.gce.scaling import guards
from tests.providers.gce.making.walk import making_walk

STEPS = int(os.environ.get("WALK_STEPS", "1600"))


@pytest.mark.timeout(max(300, STEPS))
def test_the_rules_hold_while_migs_are_made_and_removed():
    counts = making_walk(STEPS // 16)
    print(dict(counts))
    assert min(counts[each] for each in ("insert", "delete", "instanceTemplates.delete")) > 2


def test_that_walk_fails_without_the_guard_on_removal(monkeypatch):
    monkeypatch.setattr(guards, "may_be_removed", lambda *_: True)
    with pytest.raises(AssertionError, match="deleted a MIG with members"):
        making_walk(3000)
