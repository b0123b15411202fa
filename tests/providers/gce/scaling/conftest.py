import pytest

VISIBILITIES = {
    "at once": {"visibility": "accepted"},
    "when done": {"visibility": "done"},
    "after done": {"visibility": "after"},
    "members late": {"visibility": "accepted", "members_lag": True},
    "all late": {"visibility": "after", "members_lag": True},
}


@pytest.fixture(params=VISIBILITIES.values(), ids=VISIBILITIES)
def slow(request):
    """A Compute Engine with 20 s operations, once for each moment at which a change may show."""
    return {"operation_time": 20, "boot_time": 10, "delete_time": 5, "behaviour": request.param}


@pytest.fixture(params=["createInstances", "resize"])
def method(request):
    return request.param


@pytest.fixture
def web(method):
    """A MIG of two VMs, once for each way in which one grows."""
    updates = "PROACTIVE" if method == "resize" else "OPPORTUNISTIC"
    return {"name": "web", "size": 2, "update_type": updates}
