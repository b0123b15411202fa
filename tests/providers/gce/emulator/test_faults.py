"""Faults as a client meets them, and the endpoints that switch them."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from google.api_core import exceptions
from google.cloud import compute_v1
from google.protobuf.json_format import ParseError

from providers.gce.emulator import Emulator, Fault, Fleet, MigSpec
from tests.support.programs import eventually

WEB = {"project": "demo", "zone": "us-central1-a", "instance_group_manager": "web"}
WEB_PATH = "/compute/v1/projects/demo/zones/us-central1-a/instanceGroupManagers/web"


@pytest.mark.parametrize("applied", [False, True])
@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ({"kind": "status", "status": 403}, exceptions.Forbidden),
        ({"kind": "status", "status": 429}, exceptions.TooManyRequests),
        ({"kind": "status"}, exceptions.ServiceUnavailable),
        ({"kind": "drop"}, requests.ConnectionError),
        ({"kind": "truncate"}, requests.exceptions.ChunkedEncodingError),
        ({"kind": "garbage"}, ParseError),
        ({"kind": "empty"}, ParseError),
    ],
)
def test_a_spoiled_reply_says_nothing_of_the_change(start, fault, error, applied):
    rig = start()
    rig.emulator.add_fault(Fault(**fault, applied=applied))

    with pytest.raises(error):
        rig.client(compute_v1.InstanceGroupManagersClient).resize_unary(**WEB, size=3)

    assert rig.emulator.target_size("web") == 2 + applied


def test_the_rate_limit_is_a_403_with_its_reason(start):
    rig = start()
    rig.emulator.add_fault(Fault("status", status=403, reason="rateLimitExceeded"))

    with pytest.raises(exceptions.Forbidden) as raised:
        rig.client(compute_v1.InstanceGroupManagersClient).get(**WEB)

    assert raised.value.errors[0]["reason"] == "rateLimitExceeded"
    assert raised.value.details[0]["reason"] == "RATE_LIMIT_EXCEEDED"


def test_a_fault_skips_then_strikes_then_is_spent(start):
    rig = start()
    rig.emulator.add_fault(Fault("status", method="get", skip=1, times=2))

    assert rig.resize(3).ok
    assert [rig.send("GET", rig.web).status_code for _ in range(4)] == [200, 503, 503, 200]
    assert rig.emulator.calls == {"resize": 1, "get": 4}


def test_a_groups_fault_covers_its_template_and_operations_only(start):
    rig = start(migs=[{"name": "other"}])
    operation = f"zones/us-central1-a/operations/{rig.resize(3).json()['name']}"
    rig.emulator.add_fault(Fault("status", mig="web", status=403))

    spoiled = [rig.web, operation, "global/instanceTemplates/web-v1"]
    spared = ["aggregated/instanceGroupManagers", "global/instanceTemplates/other-v1"]

    assert [rig.send("GET", path).ok for path in spoiled + spared] == [False] * 3 + [True] * 2


def test_an_operation_fails_only_when_it_is_done(start):
    rig = start(operation_time=5)
    rig.emulator.add_fault(Fault("operation_error", status=403, reason="QUOTA_EXCEEDED"))

    accepted = rig.resize(3).json()
    rig.clock.sleep(5)
    done = rig.follow(accepted["selfLink"])

    assert "error" not in accepted
    assert (done["error"]["errors"][0]["code"], done["httpErrorStatusCode"]) == (
        "QUOTA_EXCEEDED",
        403,
    )
    assert (rig.get()["targetSize"], rig.emulator.changes) == (2, [])


def test_a_skipped_deletion_succeeds_with_a_warning(start):
    rig = start()
    rig.emulator.add_fault(Fault("skip"))

    operation = rig.delete(rig.emulator.members("web")[0]).json()

    assert [warning["code"] for warning in operation["warnings"]] == ["NOT_CRITICAL_ERROR"]
    assert ("error" in operation, rig.get()["targetSize"]) == (False, 2)


@pytest.mark.parametrize(
    ("applied", "during", "after"), [(True, 3, 3), ("after", 2, 3), (False, 2, 2)]
)
def test_a_change_is_applied_before_its_hang_or_after_or_never(start, applied, during, after):
    rig = start()
    rig.emulator.add_fault(Fault("hang", applied=applied))

    with ThreadPoolExecutor() as pool:
        call = pool.submit(rig.resize, 3)
        eventually(lambda: rig.emulator.hanging)
        size = rig.emulator.target_size("web")
        rig.emulator.release_hangs()

    assert (size, rig.emulator.target_size("web")) == (during, after)
    assert (call.exception() is None) == bool(applied)


def test_a_read_made_before_its_hang_is_stale(start):
    rig = start()
    rig.emulator.add_fault(Fault("hang", applied=True))

    with ThreadPoolExecutor() as pool:
        call = pool.submit(rig.get)
        eventually(lambda: rig.emulator.hanging)
        rig.emulator.resize("web", 9)
        rig.emulator.release_hangs()

    assert call.result()["targetSize"] == 2


def test_closing_drops_hanging_and_idle_connections():
    with ThreadPoolExecutor() as pool, requests.Session() as idle:
        with Emulator(Fleet(migs=[MigSpec(name="web")])) as emulator:
            url = emulator.url + WEB_PATH
            idle.get(url)
            emulator.add_fault(Fault("hang", seconds=3600, applied="after"))
            hanging = pool.submit(requests.post, f"{url}/resize?size=1")
            eventually(lambda: emulator.hanging)

        assert isinstance(hanging.exception(), requests.ConnectionError)
        assert not emulator.changes
        with pytest.raises(requests.ConnectionError):
            idle.get(url)


@pytest.mark.parametrize(("at_once", "status"), [(False, "DONE"), (True, "RUNNING")])
def test_wait_holds_the_caller_while_the_clock_runs(at_once, status):
    ticks = iter(range(1000))
    fleet = Fleet(
        operation_time=15, behaviour={"wait_returns_at_once": at_once}, migs=[{"name": "web"}]
    )

    with Emulator(fleet, clock=lambda: next(ticks)) as emulator:
        link = requests.post(f"{emulator.url}{WEB_PATH}/resize?size=1").json()["selfLink"]
        reply = requests.post(link.replace("https://www.googleapis.com", emulator.url) + "/wait")

    assert reply.json()["status"] == status


def test_everything_can_be_switched_over_http(start):
    rig = start()

    def control(verb, path, body=None):
        response = rig.send(verb, f"/emulator/{path}", body)
        assert response.ok, response.text
        return response.json()

    control("POST", "faults", {"kind": "status", "status": 500})
    assert rig.send("GET", rig.web).status_code == 500
    control("DELETE", "faults")
    control("POST", "settings", {"latency": "1ms", "visibility": "done"})
    control("POST", "unreachable", {"zones": ["us-central1-b"]})
    control("POST", "migs", {"name": "new", "base_instance_name": "vm-#"})
    control("POST", "migs/us-central1-a/new/resize", {"size": 2})
    control("DELETE", "migs/new/members/vm-1")
    control("PATCH", "migs/new", {"description": "edited"})
    control("DELETE", "migs/web")

    state = control("GET", "state")
    (mig,) = state["migs"].values()
    assert [member["name"] for member in mig["members"]] == ["vm-2"]
    assert (state["settings"]["latency"], state["settings"]["visibility"]) == (0.001, "done")
    assert (state["faults"], state["unreachable"]) == ([], ["us-central1-b"])
    assert rig.get(rig.web.replace("web", "new"))["description"] == "edited"
    assert len(control("GET", "history")["deletions"]) == 3


@pytest.mark.parametrize(
    ("verb", "path", "body", "status", "message"),
    [
        ("POST", "faults", {"kind": "drop", "method": "resise"}, 400, "did you mean resize?"),
        ("POST", "faults", {"kind": "status", "status": 418}, 400, "status: "),
        (
            "POST",
            "settings",
            {"boot_time": 9, "visibilty": "done"},
            400,
            "did you mean visibility?",
        ),
        ("PATCH", "migs/web", {"size": 3}, 400, "cannot be updated"),
        ("POST", "migs", {"name": "web"}, 400, "already a group"),
        ("DELETE", "migs/nope", None, 404, "no group nope"),
        ("GET", "nope", None, 404, "no such endpoint"),
    ],
)
def test_a_bad_control_request_explains_itself_and_changes_nothing(
    start, verb, path, body, status, message
):
    rig = start()
    before = rig.emulator.describe()

    response = rig.send(verb, f"/emulator/{path}", body)

    assert response.status_code == status
    assert message in response.json()["error"]["message"]
    assert rig.emulator.describe() == before
