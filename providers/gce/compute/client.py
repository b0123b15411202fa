"""The calls that migscaler makes to Compute Engine. Every one raises only ComputeError.

A `deadline` marks a call as part of a change; without one it is a background read.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from cloudprovider.model import Machine
from cloudprovider.runtime.clock import Clock
from providers.gce.compute import fields, library, supply, translate
from providers.gce.compute.credentials import Access, find_access
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.compute.making import MakingCalls
from providers.gce.compute.retry import Attempts, RateLimiter, Retrier
from providers.gce.compute.transport import Call, Transport
from providers.gce.model import resources
from providers.gce.model.names import MigRef
from providers.gce.model.resources import Quota, ReservationList

_T = TypeVar("_T")

_MOST_OPERATIONS = 1000
_TEMPLATE_URL = re.compile(
    r"(?:.*projects/([^/]+)/)?(?:global|regions/([^/]+))/instanceTemplates/([^/]+)"
)
_IMAGE_URL = re.compile(r"(?:.*?projects/([^/]+)/|([^/]+)/)?global/images/(family/)?([^/]+)")


class Compute:
    def __init__(
        self, access: Access, endpoint: str | None, calls_per_minute: int, clock: Clock
    ) -> None:
        self._limiter = RateLimiter(calls_per_minute, clock)
        self._retrier = Retrier(self._limiter, clock)
        self._access = access
        self.credentials_project = access.project
        self._clock = clock
        self._transport = Transport(access, endpoint, self._retrier, clock)
        self.making = MakingCalls(self._transport, self._retrier)
        self._mig_lists: dict[tuple[str, str | None], fields.MigList] = {}

    @property
    def calls_delayed(self) -> int:
        return self._limiter.delays

    def call_counts(self) -> dict[tuple[str, str], int]:
        return self._retrier.counts()

    def close(self) -> None:
        self._transport.close()

    def authenticate(self) -> None:
        self._retrier.call("token", self._access.renew, None)

    def list_migs(self, project: str, region: str | None = None) -> Iterator[resources.MigPage]:
        """A project's MIGs or a region's, a page at a time, so that a break costs only the rest."""
        migs = fields.MigList(project, region, self._mig_lists.get((project, region)))
        self._mig_lists[project, region] = migs
        kind, method, mask = library.ZONAL_MIGS, "aggregated_list", fields.ALL_MIGS
        request = {"project": project}
        if region:
            kind, method, mask = library.REGIONAL_MIGS, "list", fields.REGIONAL_MIGS
            request["region"] = region
        # The mask's syntax for a map of zones is a guess. Misread, it could select no MIG at all,
        # so an empty page is read again without it. A list that was empty needs no mask.
        call = Call(kind, method, request, "" if migs.was_empty else mask, migs.take_migs)
        return self._transport.pages(
            call, migs.read, is_suspect=lambda page: not region and not page.migs
        )

    def list_regional_migs(self, project: str, region: str) -> Iterator[resources.MigPage]:
        return self.list_migs(project, region)

    def get_mig(self, ref: MigRef, deadline: float | None = None) -> resources.Mig:
        read = partial(translate.mig, project=ref.project, location=ref.location)
        return self._transport.read(_on_mig(ref, "get"), read, deadline)

    def list_members(
        self, ref: MigRef, deadline: float | None = None
    ) -> tuple[resources.Member, ...]:
        def read(page: Any) -> list[resources.Member]:
            return [translate.member(each) for each in page.managed_instances]

        call = replace(_on_mig(ref, "list_managed_instances"), mask=fields.MEMBERS)
        return tuple(chain.from_iterable(self._transport.pages(call, read, deadline)))

    def list_errors(self, ref: MigRef) -> list[resources.MemberError]:
        """Its last 500 within 8 days, with repeats and in no promised order."""

        def read(page: Any) -> list[resources.MemberError]:
            return [translate.member_error(each, self._clock) for each in page.items]

        return list(chain.from_iterable(self._transport.pages(_on_mig(ref, "list_errors"), read)))

    def create_members(
        self, ref: MigRef, names: Sequence[str], attempts: Attempts
    ) -> resources.Operation:
        body = {"instances": [{"name": name} for name in names]}
        return self._change(ref, "create_instances", {_body_field(ref, "create"): body}, attempts)

    def delete_members(
        self, ref: MigRef, places: Sequence[tuple[str, str]], attempts: Attempts
    ) -> resources.Operation:
        """Delete by zone and name. One that is already gone does not stop the others."""
        body = {
            "instances": [f"zones/{zone}/instances/{name}" for zone, name in places],
            "skip_instances_on_validation_error": True,
        }
        return self._change(ref, "delete_instances", {_body_field(ref, "delete"): body}, attempts)

    def resize(self, ref: MigRef, size: int, attempts: Attempts) -> resources.Operation:
        return self._change(ref, "resize", {"size": size}, attempts)

    def get_operation(self, ref: MigRef, name: str) -> resources.Operation:
        return self._transport.read(_on_operations(ref, "get", operation=name), translate.operation)

    def list_operations(
        self, ref: MigRef, seconds: float, deadline: float | None = None
    ) -> list[resources.Operation]:
        """Those on any MIG or VM in the same place, from the last `seconds`, newest first.

        It uses no filter: one cannot be combined with an order, and is charged for each operation
        of the last two weeks that it passes over.
        """

        def read(page: Any) -> list[resources.Operation]:
            return [translate.listed_operation(each, self._clock) for each in page.items]

        since, found = self._clock.monotonic() - seconds, []
        call = _on_operations(ref, "list", order_by="creationTimestamp desc", max_results=200)
        for page in self._transport.pages(call, read, deadline):
            found += page
            if len(found) >= _MOST_OPERATIONS or (page and page[-1].began < since):
                break
        return [each for each in found if (each.mig or each.vm) and each.began >= since]

    def get_template(self, url: str, project: str) -> resources.InstanceTemplate:
        return self.read_template(url, project, translate.template)

    def read_template(self, url: str, project: str, read: Callable[[Any], _T]) -> _T:
        match = _TEMPLATE_URL.fullmatch(url.replace("%3A", ":"))
        if not match:
            raise ComputeError(Cause.MISSING, "the MIG names no instance template")
        request = {"project": match[1] or project, "instance_template": match[3]}
        kind = library.GLOBAL_TEMPLATES
        if match[2]:
            kind, request["region"] = library.REGIONAL_TEMPLATES, match[2]
        return self._transport.read(Call(kind, "get", request), read)

    def get_vm(self, project: str, zone: str, name: str) -> Machine:
        """Without the library, whose client is large and would fetch the VM's metadata too."""
        path = f"compute/v1/projects/{project}/zones/{zone}/instances/{name}"
        query = {"fields": "name,creationTimestamp,networkInterfaces/networkIP"}
        return next(self._transport.json_pages("Instances.get", path, query, translate.vm))

    def get_machine_type(self, project: str, zone: str, name: str) -> resources.MachineType:
        request = {"project": project, "zone": zone, "machine_type": name}
        call = Call(library.MACHINE_TYPES, "get", request)
        return self._transport.read(call, translate.machine_type)

    def get_image(self, url: str, project: str) -> resources.Image:
        match = _IMAGE_URL.fullmatch(url)
        owner, family, name = (match[1] or match[2], match[3], match[4]) if match else ("", "", url)
        request = {"project": owner or project, "family" if family else "image": name}
        method = "get_from_family" if family else "get"
        return self._transport.read(Call(library.IMAGES, method, request), translate.image)

    def get_quotas(self, project: str, region: str | None) -> Mapping[str, Quota]:
        """By metric: a region's, or with None the project's own."""
        name, scope = ("Regions.get", f"/regions/{region}") if region else ("Projects.get", "")
        path = f"compute/v1/projects/{project}{scope}"
        return next(self._transport.json_pages(name, path, supply.QUOTA_QUERY, supply.quotas))

    def list_reservations(self, project: str) -> ReservationList:
        pages = self._transport.json_pages(
            "Reservations.aggregated_list",
            f"compute/v1/projects/{project}/aggregated/reservations",
            supply.RESERVATION_QUERY,
            partial(supply.reservations, project),
        )
        return supply.joined(pages)

    def held_permissions(self, ref: MigRef, permissions: Sequence[str]) -> frozenset[str]:
        """Those that the caller has on a MIG. Only the beta API, which the library lacks, tells."""
        mig = f"compute/beta/projects/{ref.project}/{ref.scope}/instanceGroupManagers/{ref.name}"
        body = {"permissions": permissions}

        def send(timeout: float) -> frozenset[str]:
            reply = self._transport.json("POST", f"{mig}/testIamPermissions", timeout, json=body)
            return frozenset(reply.get("permissions", ()))

        return self._retrier.call(_on_mig(ref, "test_iam_permissions").label, send, None)

    def read_raw(self, verb: str, path: str, mask: str = "", **query: str) -> Mapping[str, Any]:
        """A reply as it came, to see its form."""
        send = partial(self._transport.json, verb, f"compute/v1/{path}", mask=mask, params=query)
        return self._retrier.call("raw", send, None)

    def get_json(self, url: str, parameters: Mapping[str, str]) -> Mapping[str, Any]:
        """One page from another Google API, such as the Cloud Billing Catalog."""
        # An API key goes alone: Google refuses one that comes with another project's token.
        access = find_access("anonymous") if "key" in parameters else self._access
        send = partial(self._transport.other_json, url, parameters, access)
        return self._retrier.call("catalog.list", send, None)

    def _change(
        self, ref: MigRef, method: str, content: Mapping[str, object], attempts: Attempts
    ) -> resources.Operation:
        call = _on_mig(ref, method, **content, request_id=attempts.request_id)
        call = replace(call, reason=attempts.reason)

        def send(timeout: float) -> resources.Operation:
            return translate.operation(self._transport.write(call, timeout))

        return self._retrier.call(call.label, send, attempts.deadline, attempts)


def _on_mig(ref: MigRef, method: str, **more: object) -> Call:
    kind = library.REGIONAL_MIGS if ref.regional else library.ZONAL_MIGS
    return Call(kind, method, {**_place(ref), "instance_group_manager": ref.name, **more})


def _on_operations(ref: MigRef, method: str, **more: object) -> Call:
    kind = library.REGIONAL_OPERATIONS if ref.regional else library.ZONAL_OPERATIONS
    return Call(kind, method, {**_place(ref), **more})


def _place(ref: MigRef) -> dict[str, str]:
    return {"project": ref.project, "region" if ref.regional else "zone": ref.location}


def _body_field(ref: MigRef, verb: str) -> str:
    scope = "region_" if ref.regional else ""
    return f"{scope}instance_group_managers_{verb}_instances_request_resource"
