"""The other machines that a group's template could boot."""

import pytest

from providers.gce.model.machines import family_of
from tests.support.fleets import group_id
from tests.support.rig import rigged


def variants(entry=None, **mig):
    with rigged([{"name": "web", **mig}], [{"mig": "web", "max": 9, **(entry or {})}]) as rig:
        return {each.offering.machine_type: each for each in rig.provider.variants(group_id("web"))}


def series(**mig):
    return set(map(family_of, variants(**mig)))


def test_they_keep_the_architecture_and_need_the_driver_that_their_series_does():
    older = {"e2", "n1", "n2", "n2d", "t2d", "c2", "c2d"}
    assert series(image_has_gvnic=False) == older
    assert series() > older | {"c3d", "n4"}
    assert series(machine_type="t2a-standard-4") <= {"t2a", "c4a", "n4a"}


def test_each_is_predicted_and_priced_as_a_group_of_that_machine_would_be():
    keys = {"spot": True, "metadata": {"startup-script": "k3s agent --kubelet-arg max-pods=30"}}
    variant = variants(**keys)["n2d-highmem-8"]
    with rigged([{"name": "web", "machine_type": "n2d-highmem-8", **keys}]) as rig:
        real = rig.group("web")
    assert variant.hourly_price == real.hourly_price
    assert variant.template.allocatable == real.template.allocatable
    different = variant.template.labels.items() ^ real.template.labels.items()
    assert {key for key, _ in different} == {"kubernetes.io/hostname"}


def test_a_gpu_machine_has_only_the_sizes_with_the_same_gpus():
    assert set(variants(machine_type="g2-standard-4")) == {
        f"g2-standard-{n}" for n in (8, 12, 16, 32)
    }


@pytest.mark.parametrize(
    "keys",
    [
        {"machine_type": "n2-standard-4", "local_ssds": 1},
        {"machine_type": "n2-standard-4", "reservation": "paid"},
        {"entry": {"price": 1}},
    ],
    ids=str,
)
def test_a_group_that_is_tied_to_its_machine_has_none(keys):
    assert variants(**keys) == {}
