"""Selecting among thousands of MIGs with thousands of entries."""

import difflib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from providers.gce.config.settings import GroupEntry
from providers.gce.groups.selection import SearchScope, Selector
from providers.gce.model.names import MigRef

ZONE, MISTYPED = "us-central1-a", "us-central1-z"
MIGS = frozenset(MigRef("demo", ZONE, f"pool-{n}-a") for n in range(300))


def selector(entries, zone=ZONE):
    return Selector([GroupEntry(max=1, **each) for each in entries], SearchScope("demo", (zone,)))


@pytest.fixture
def comparisons(monkeypatch):
    """Grows by one for each name that is matched against a pattern, or compared for likeness."""
    made = []

    def count(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: made.append(1) or real(*arguments))

    count(GroupEntry, "matches")
    count(difflib.SequenceMatcher, "real_quick_ratio")
    return made


def test_a_name_meets_only_the_patterns_that_start_like_it_and_only_once(comparisons):
    chosen = selector({"name_prefix": f"pool-{n}-"} for n in range(300))
    for _ in range(3):
        assert len(chosen.select(MIGS, {})) == 300
    assert len(comparisons) == 300


@pytest.mark.parametrize(
    "entry",
    [
        lambda n: {"name_prefix": f"pool-{n}-"},
        lambda n: {"mig": f"pool-{n}-a"},
        lambda n: {"mig": f"projects/demo/zones/{MISTYPED}/instanceGroups/pool-{n}-a"},
    ],
    ids=["patterns", "names", "paths"],
)
def test_a_mistyped_zone_is_explained_without_comparing_every_pair(comparisons, entry):
    chosen = selector(map(entry, range(300)), MISTYPED)
    for _ in range(3):
        listed = frozenset(set(MIGS))
        for n, each in enumerate(chosen.entries):
            assert f": pool-{n}-a ({ZONE})" in chosen.why_nothing(each, listed).text
    assert len(comparisons) < 300 * 20


PIECES = st.sampled_from(
    ["a", "b", "ab", ".", ".*", "a?", "b+", "(a|b)", "[ab]", "|", "(?i)A", "^"]
)


@given(
    patterns=st.lists(st.lists(PIECES, min_size=1, max_size=4).map("".join), max_size=5),
    name=st.text("ab", min_size=1, max_size=5),
    key=st.sampled_from(["name_prefix", "name_regex"]),
)
def test_the_first_matching_pattern_wins(patterns, name, key):
    chosen, ref = selector({key: each} for each in patterns), MigRef("demo", ZONE, name)
    first = next((each for each in chosen.entries if each.matches(name)), None)
    assert chosen.select([ref], {}).get(ref) is first
