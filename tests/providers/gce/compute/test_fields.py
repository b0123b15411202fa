"""Lists are the same whatever becomes of the field mask, and an unchanged MIG is parsed once."""

import ast
import contextlib
import inspect
from operator import attrgetter

import pytest

from providers.gce.compute import fields, translate
from providers.gce.compute.client import Compute
from providers.gce.compute.credentials import find_access
from providers.gce.compute.errors import ComputeError
from providers.gce.emulator import Fault
from tests.support.clock import FakeClock
from tests.support.fleets import PROJECT, REGION, ZONE, emulator_for
from tests.support.web import web_server

MIGS = [
    {"name": "a", "size": 2, "paginated": True, "stopped": 1, "autoscaler": True},
    {"name": "b", "size": 1, "instance_flexibility": ["n2-standard-4"], "update_type": "PROACTIVE"},
    {"name": "c", "region": REGION, "size": 3, "redistribution": "NONE"},
    {"name": "d", "zone": "us-central1-b", "standby_mode": "SCALE_OUT_POOL", "queued": True},
]


def compute_at(url):
    return contextlib.closing(Compute(find_access("anonymous"), url, 6000, FakeClock()))


def listed(compute):
    return {mig.ref.name: mig for page in compute.list_migs(PROJECT) for mig in page.migs}


def fields_read_by(function):
    """On any branch, and in any function that it hands its message to."""
    found = set()
    nodes = list(ast.walk(ast.parse(inspect.getsource(function))))
    for node in nodes:
        for child in ast.iter_child_nodes(node):
            if not (isinstance(child, ast.Name) and child.id == "message"):
                continue
            if isinstance(node, ast.Attribute):
                first, *rest = node.attr.split("_")
                found.add(first + "".join(map(str.title, rest)))
            else:
                found |= fields_read_by(attrgetter(ast.unparse(node.func))(translate))
    return found


def test_the_masks_name_exactly_the_fields_that_are_read():
    assert fields_read_by(translate.mig) == set(fields.MIG)
    assert fields_read_by(translate.member) == set(fields.MEMBER)


@pytest.mark.parametrize("header", [True, False, "refuse"])
def test_lists_agree_with_reads_that_have_no_mask(header):
    behaviour = {"field_mask_header": header, "page_size": 2}
    with emulator_for(MIGS, behaviour=behaviour) as emulator, compute_at(emulator.url) as compute:
        emulator.resize("d", 1)  # So that it is not stable.
        for _ in range(2):
            migs = listed(compute)
            (regional,) = compute.list_regional_migs(PROJECT, REGION)
            members = compute.list_members(migs["a"].ref)
        refusals = header == "refuse"
        assert emulator.calls["aggregatedList"] == emulator.calls["listManagedInstances"]
        assert emulator.calls["aggregatedList"] == 4 + refusals
        assert sorted(migs) == ["a", "b", "c", "d"]
        assert all(mig == compute.get_mig(mig.ref) for mig in migs.values())
        assert regional.migs == (migs["c"],)
        assert {each.name for each in members} == {each.name for each in emulator.members("a")}
        emulator.configure(field_mask_header=False)
        assert members == compute.list_members(migs["a"].ref)


@pytest.mark.parametrize("sign", ["unreachables", "warning"])
def test_the_mask_keeps_each_sign_of_a_missing_zone(sign):
    behaviour = {"unreachable_signs": sign}
    with emulator_for(MIGS, behaviour=behaviour) as emulator, compute_at(emulator.url) as compute:
        emulator.set_unreachable([ZONE])
        assert [page.unreachable for page in compute.list_migs(PROJECT)] == [{ZONE}]
        assert emulator.calls["aggregatedList"] == 1


def test_a_400_that_is_not_about_the_mask_is_an_error_and_the_mask_stays():
    with emulator_for(MIGS) as emulator, compute_at(emulator.url) as compute:
        emulator.add_fault(Fault("status", status=400, times=2))
        with pytest.raises(ComputeError, match="HTTP 400"):
            listed(compute)
        listed(compute)
        emulator.configure(field_mask_header="refuse")
        listed(compute)
        assert emulator.calls["aggregatedList"] == 2 + 1 + 2


def test_a_mask_that_selects_nothing_is_given_up():
    page = {"items": {f"zones/{ZONE}": {"instanceGroupManagers": [{"name": "a"}]}}}
    with web_server() as web, compute_at(web.url) as compute:
        web.replies[f"/compute/v1/projects/{PROJECT}/aggregated/instanceGroupManagers"] = (
            lambda call: {} if "x-goog-fieldmask" in call.headers else page
        )
        assert list(listed(compute)) == list(listed(compute)) == ["a"]
        assert ["x-goog-fieldmask" in call.headers for call in web.calls] == [True, False, False]


def test_an_empty_project_costs_one_call_a_list():
    with emulator_for([]) as emulator, compute_at(emulator.url) as compute:
        assert [listed(compute) for _ in range(3)] == [{}] * 3
        assert emulator.calls["aggregatedList"] == 3 + 1


def test_only_a_mig_that_has_changed_is_parsed_again():
    with emulator_for(MIGS) as emulator, compute_at(emulator.url) as compute:
        before = listed(compute)
        emulator.resize("b", 4)
        after = listed(compute)
        assert [name for name in after if after[name] is not before[name]] == ["b"]
        assert after["b"].target_size == 4
