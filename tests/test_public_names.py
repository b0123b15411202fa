"""Every public Python name of the first release is still there, and takes the same arguments."""

import inspect
import pkgutil

from tests.support.programs import ROOT


def test_the_released_names_and_their_parameters_remain():
    broken = []
    for line in (ROOT / "tests/data/public-names.txt").read_text().splitlines():
        name, has_parameters, listed = line.rstrip(")").partition("(")
        found = pkgutil.resolve_name(name)
        if has_parameters:
            released = [each.lstrip("*") for each in listed.split(", ") if each]
            present = [p for p in inspect.signature(found).parameters.values() if p.name != "self"]
            kept, added = present[: len(released)], present[len(released) :]
            if [p.name for p in kept] != released or any(p.default is p.empty for p in added):
                broken.append(line)
    assert broken == []
