"""The YAML that both configuration files and metadata may hold."""

import pytest

from cloudprovider.config.yaml_tree import Duplicate, StructureError, TreeBuilder


def builder(text, **options):
    return TreeBuilder(text, max_values=20, max_depth=3, **options)


def test_an_alias_means_the_latest_anchor_of_its_name():
    assert list(builder("[&a 1, *a, &a 2, *a]").documents()) == [(1, ["1", "1", "2", "2"])]


def test_lines_and_duplicates_are_noted():
    tree = builder("a:\n  - x\n  - ~\nb: 1\nb: 2\n")
    assert list(tree.documents()) == [(1, {"a": ["x", None], "b": "2"})]
    assert tree.lines["a", 1] == 3
    assert tree.duplicates == [Duplicate(("b",), line=5, earlier_line=4)]


@pytest.mark.parametrize(
    ("value", "why"),
    [
        ("[[[[1]]]]", "more than 3 deep"),
        ("[[*a]]", "more than 3 deep"),
        ("[*a, *a, *a, *a]", "over 20 values"),
        ("&b [*b]", "no anchor"),
        ("{{ name }}", "plain text"),
    ],
)
def test_a_refusal_has_its_line(value, why):
    with pytest.raises(StructureError, match=why) as caught:
        list(builder(f"a: &a [1, 2, 3, 4]\nb: {value}").documents())
    assert caught.value.line == 2


def test_a_key_that_is_not_text_can_be_skipped():
    tree = builder("a: {{ name }}\nb: 1", skip_complex_keys=True)
    assert list(tree.documents()) == [(1, {"a": {}, "b": "1"})]
