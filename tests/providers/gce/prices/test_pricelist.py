import math
import statistics
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.kubernetes.units import GIB
from cloudprovider.model import Container, Pod
from providers.gce.model import machines
from providers.gce.model.resources import Accelerator, Disk, Hardware, MachineType
from providers.gce.prices.files import load_rates, shipped_rates
from providers.gce.prices.pricelist import PriceList
from providers.gce.prices.table import Key, Rate, RateTable
from tests.providers.gce.prices import accuracy
from tests.providers.gce.prices.samples import MACHINE_NAMES, REAL_PRICES, hardware

DAY = date(2026, 10, 1)
TYPE = "node.kubernetes.io/instance-type"
GPU_LABEL = "example.com/gpu"
REGIONS = sorted({key.region for key in shipped_rates().rates})


@pytest.fixture(scope="module")
def prices():
    return PriceList(shipped_rates(), {})


def test_every_real_price_is_matched_from_listed_rates(prices):
    assert len(REAL_PRICES) == 1004
    for row in REAL_PRICES:
        for spot, real in ((False, row["hour"]), (True, row["spot_hour"])):
            if real:
                price = prices.of_machine(hardware(row["name"], row["region"], spot))
                assert price.hourly == pytest.approx(float(real), rel=0.001), row
                assert (price.estimated, price.date) == (False, date(2026, 7, 30))


@pytest.mark.parametrize(
    ("machine", "expected"),
    [
        (hardware("c4-standard-8", "asia-southeast3"), 8 * 0.03638 + 30 * 0.004135),
        (hardware("n4-highmem-2", "asia-southeast3", True), 2 * 0.0104 + 16 * 0.001181),
        (hardware("e2-small", "europe-north2"), 0.5 * 0.02290217 + 2 * 0.003069707),
        (hardware("c2-standard-4", "northamerica-south1", True), 4 * 0.00854778),
        (hardware("custom-6-23040", "europe-north2"), 6 * 0.03485113 + 22.5 * 0.0046683),
        (hardware("m4-ultramem-224", "asia-southeast3"), 224 * 0.194364477),
        (hardware("a3-megagpu-8g", "us-east4", True, local_ssd_gib=0), 8 * 2.855158),
        (hardware("e2-custom-medium-6144"), 0.02289 + 6 * 0.003067),
        (hardware("n1-ultramem-40"), 40 * 0.0348 + 961 * 0.0051),
        (
            hardware("n1-standard-4", accelerators=(Accelerator("nvidia-tesla-t4", 2),)),
            4 * 0.031611 + 15 * 0.004237 + 2 * 0.35,
        ),
        (
            hardware(
                "c4-highcpu-4",
                "europe-west4",
                True,
                local_ssd_gib=375,
                disks=(Disk(True, type="pd-ssd", size_gib=50), Disk(type="pd-standard")),
            ),
            4 * 0.01313 + 8 * 0.001492 + (375 * 0.0606 + 50 * 0.187) / 730,
        ),
    ],
)
def test_listed_prices_by_arithmetic(prices, machine, expected):
    price = prices.of_machine(machine)
    assert (price.hourly, price.estimated) == (pytest.approx(expected), False)


def test_every_type_has_a_sensible_price_everywhere(prices):
    """All types in a few awkward regions, and one type of each family in every region."""
    assert len(MACHINE_NAMES) >= 566
    one_each = set({machines.family_of(name): name for name in MACHINE_NAMES}.values())
    for name in MACHINE_NAMES:
        usual = prices.of_machine(hardware(name)).hourly
        for region in [*(REGIONS if name in one_each else ["asia-southeast3"]), "mars-north1"]:
            full, spot = (prices.of_machine(hardware(name, region, s)) for s in (False, True))
            assert 0.5 < full.hourly / usual < 2.5, (name, region)
            assert 0.02 < spot.hourly / full.hourly <= 1, (name, region)


def test_a_missing_rate_comes_from_the_most_proportional_region():
    def region(name, **vcpus):
        return {Key(name, False, f): Rate(DAY, vcpu, vcpu / 10) for f, vcpu in vcpus.items()}

    rates = (
        region("europe-west1", e2=2, n1=4)
        | region("europe-west2", e2=2, n1=7, n2=50)
        | region("asia-east1", e2=1, n1=2, n2=3)
    )
    price = PriceList(RateTable(DAY, rates), {}).of_machine(
        hardware("n2-highcpu-2", "europe-west1")
    )
    assert [part.hourly for part in price.parts] == pytest.approx([2 * 6, 2 * 0.6])
    assert price.parts[0].estimate == "asia-east1, scaled to the region"


@pytest.mark.parametrize(
    ("name", "relative"),
    [("n5d", "n4d"), ("c5a", "c4a"), ("h4d", "c4d"), ("x4", "m4"), ("m4n", "m4"), ("k3s", "n4")],
)
def test_an_unknown_family_is_priced_as_its_nearest_relative(prices, name, relative):
    unknown, known = (
        prices.of_machine(Hardware("us-central1", MachineType(f"{family}-any-8", 8, 32768)))
        for family in (name, relative)
    )
    assert (unknown.hourly, unknown.parts[0].estimate) == (known.hourly, relative)


def test_an_unknown_region_is_priced_as_one_with_a_similar_name(prices):
    price = prices.of_machine(hardware("n2-standard-4", "southamerica-west7"))
    assert price.parts[0].estimate == "southamerica-west1"


def test_a_custom_shape_pays_for_memory_that_the_vcpu_rate_hides(prices):
    standard, same, larger = (
        prices.of_machine(hardware(name)).hourly
        for name in ("g2-standard-4", "g2-custom-4-16384", "g2-custom-4-32768")
    )
    assert same - standard == pytest.approx(0.05 * 4 * 0.036698004)
    assert 0.002 < (larger - same) / 16 < 0.005


@pytest.mark.parametrize(
    ("name", "quantities"),
    [
        ("n2-custom-2-20480-ext", ["2", "16 GiB", "4 GiB"]),
        ("custom-2-20480-ext", ["2", "13 GiB", "7 GiB"]),
        ("n2-custom-2-4096-ext", ["2", "4 GiB"]),
    ],
)
def test_only_memory_beyond_the_ordinary_is_extended(prices, name, quantities):
    assert [part.quantity for part in prices.of_machine(hardware(name)).parts] == quantities


def test_a_new_gpu_takes_its_relatives_bundle_and_no_second_host(prices):
    price = prices.of_machine(hardware("a3-ultragpu-8g-nolssd"))
    assert (price.hourly, price.estimated) == (pytest.approx(8 * 10.979058207 * 1.1), True)


@pytest.mark.parametrize("stated", [(), (Accelerator("ct5lp", 4),)])
def test_tpu_chips_are_charged_once(prices, stated):
    parts = prices.of_machine(hardware("ct5lp-hightpu-4t", accelerators=stated)).parts
    assert [(part.quantity, part.estimated) for part in parts[2:]] == [("4", True)]


def test_estimates_are_as_close_as_the_manual_says():
    assert statistics.quantiles(accuracy.errors(accuracy.scattered(), False), n=10)[-1] < 0.05


def test_an_estimate_is_logged_once_and_a_listed_rate_never(caplog):
    prices = PriceList(shipped_rates(), {})
    asked = [hardware("t2a-standard-4", "me-west1"), hardware("n2-standard-4")] * 20
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(prices.of_machine, asked))) == 2
    [notice] = caplog.messages
    assert notice.startswith("No rate is listed for on-demand t2a in me-west1; estimated from ")


def test_a_discount_spares_disks_spot_and_other_families(prices):
    discounted = PriceList(shipped_rates(), {"g2": 0.25})
    machine = hardware("g2-standard-4", disks=(Disk(type="pd-balanced", size_gib=73),))
    expected = 0.75 * (4 * 0.036698004 + 0.560040239) + 0.01
    assert discounted.of_machine(machine).hourly == pytest.approx(expected)
    for other in (hardware("g2-standard-4", spot=True), hardware("n2-standard-4")):
        assert discounted.of_machine(other) == prices.of_machine(other)


def test_a_discount_for_an_unlisted_family_warns_and_still_applies(caplog):
    prices = PriceList(shipped_rates(), {"n2dd": 0.5, "a2": 0.1})
    assert caplog.messages == [
        "prices.discounts names n2dd, a family with no listed rates; did you mean n2d?"
    ]
    price = prices.of_machine(Hardware("us-central1", MachineType("n2dd-any-2", 2, 8192)))
    assert price.parts[-1].hourly == pytest.approx(-price.hourly)


@pytest.mark.parametrize(
    ("labels", "machine"),
    [
        ({TYPE: "c4a-standard-4-lssd"}, hardware("c4a-standard-4-lssd")),
        (
            {TYPE: "e2-small", "topology.kubernetes.io/zone": "europe-west4-a"},
            hardware("e2-small", "europe-west4"),
        ),
        (
            {
                TYPE: "k3s",
                "beta.kubernetes.io/instance-type": "n2-custom-2-4096",
                "topology.kubernetes.io/region": "rack-a",
                "failure-domain.beta.kubernetes.io/region": "asia-east1",
                "cloud.google.com/gke-preemptible": "true",
            },
            hardware("n2-custom-2-4096", "asia-east1", True),
        ),
        (
            {TYPE: "g2-standard-24", GPU_LABEL: "nvidia-l4", "cloud.google.com/gke-spot": "false"},
            hardware("g2-standard-24"),
        ),
        (
            {TYPE: "n1-standard-4", GPU_LABEL: "nvidia-tesla-t4", "nvidia.com/gpu.count": "2"},
            hardware("n1-standard-4", accelerators=(Accelerator("nvidia-tesla-t4", 2),)),
        ),
    ],
)
def test_labels_name_the_hardware(prices, labels, machine):
    assert prices.of_labels(labels, "us-central1", GPU_LABEL) == prices.of_machine(machine)


@pytest.mark.parametrize(
    ("name", "like"), [("k3s", "n2-standard-4"), ("n9-highmem-16", "n4-highmem-16")]
)
def test_an_unknown_type_is_guessed(prices, name, like):
    price = prices.of_labels({TYPE: name}, "us-central1", GPU_LABEL)
    assert (price.hourly, price.estimated) == (prices.of_machine(hardware(like)).hourly, True)


def test_a_pod_pays_for_its_effective_requests(prices):
    main = Container({"cpu": Decimal(1), "memory": Decimal(2 * GIB)}, {"nvidia.com/gpu": 1})
    pod = Pod((main,), (Container({"cpu": Decimal(3)}),))
    expected = 3 * 0.034802 + 2 * 0.004664 + 0.588630286
    assert prices.of_pod(pod, "europe-west4") == pytest.approx(expected)


KEYS = sorted(shipped_rates().rates)
words = st.text(max_size=8) | st.sampled_from(sorted({key.name for key in KEYS}))
places = st.sampled_from(REGIONS) | st.text(max_size=8)
types = words | st.sampled_from([*MACHINE_NAMES[::9], "custom-1-99999-ext", "z9-custom-2-256"])
sparse_lists = st.lists(st.integers(0, len(KEYS) - 1), max_size=30).map(
    lambda picks: PriceList(
        RateTable(DAY, {KEYS[i]: shipped_rates().rates[KEYS[i]] for i in picks}), {"n2": 0.99}
    )
)


@given(st.none() | sparse_lists, types, words, places, st.booleans(), st.integers(-9, 9))
def test_no_table_or_request_gives_zero(prices, sparse, name, gpu, region, spot, cpu):
    prices = sparse or prices
    labels = {TYPE: name, GPU_LABEL: gpu, "cloud.google.com/gke-spot": str(spot)}
    bare = Hardware(region, MachineType(name, 0, 0), spot, disks=(Disk(type=gpu, size_gib=1),))
    for price in (prices.of_labels(labels, region, GPU_LABEL), prices.of_machine(bare)):
        assert 0 < price.hourly < math.inf
        assert all(part.hourly for part in price.parts)
    assert prices.of_pod(Pod((Container({"cpu": Decimal(cpu)}),)), region) > 0


@pytest.mark.parametrize(("spot", "hourly"), [(False, 128.88), (True, 39.6336)])
def test_an_a4_costs_its_gpus_and_nothing_more(spot, hourly):
    price = PriceList(shipped_rates(), {}).of_machine(
        hardware("a4-highgpu-8g", "us-central1", spot)
    )
    assert (price.hourly, price.estimated) == (pytest.approx(hourly), False)


def test_a_file_that_prices_the_a4_host_apart_keeps_its_meaning(tmp_path):
    rates = "{a4: {vcpu: 0.1, gib: 0}, nvidia-b200: {gpu: 10}}"
    file = tmp_path / "prices.yaml"
    file.write_text(
        f"version: 1\ndate: 2026-10-01\nregions: {{us-central1: {{on_demand: {rates}}}}}"
    )
    price = PriceList(load_rates(file), {}).of_machine(hardware("a4-highgpu-8g"))
    assert price.hourly == pytest.approx(8 * 10 + 224 * 0.1 + 12000 * 0.08 / 730)
