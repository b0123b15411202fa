"""Keeps what was learned of nodes in a ConfigMap, so that it outlives a restart with empty groups.

Each group and content has a key of its own, and a write is a merge patch of single keys. So two
replicas need no coordination. It is only a cache: a key that cannot be read is passed over, and
whatever is lost is written again from memory. It also holds the keys of `purchases` and
`tried`.
"""

import contextlib
import hashlib
import json
import re
import threading
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, ValidationError

from cloudprovider.cluster import purchases, tried
from cloudprovider.cluster.changes import Change
from cloudprovider.cluster.client import Api
from cloudprovider.cluster.errors import ConflictError, NotFoundError
from cloudprovider.cluster.learning import REGION, ZONE, Knowledge, LearnedNode
from cloudprovider.cluster.purchases import Purchases
from cloudprovider.config.schema import LabelKey, Quantity, TaintText
from cloudprovider.kubernetes import labels
from cloudprovider.kubernetes.units import format_resource, parse_amount
from cloudprovider.model import NodeGroup, Resources
from cloudprovider.runtime.clock import Clock

NAME = "migscaler-learned-nodes"
_MOST_BYTES = 900_000  # Kubernetes allows 1 MiB.
_KEPT_UNUSED = 3600.0  # Through a rollout, in which another replica may still have that content.


class Store:
    """What is known, in memory and in the ConfigMap. `changed` hears of news from the latter."""

    def __init__(
        self, namespace: str, clock: Clock, changed: Callable[[], None] = lambda: None
    ) -> None:
        self._changed = changed
        self._collection = f"/api/v1/namespaces/{namespace}/configmaps"
        self._clock = clock
        self._lock = threading.Lock()
        self._known: dict[tuple[str, str], LearnedNode] = {}
        self._unsaved: set[tuple[str, str]] = set()
        self._last_used: dict[str, float] = {}
        self._bought: Purchases = {}
        self._added: Purchases = {}
        self._dropped: Collection[tuple[str, str]] = ()
        """These two say how `_bought` should change, so that others' new purchases are kept."""
        self._tried: dict[str, int] = {}
        self._has_new_trials = False
        self._contents: Collection[str] = ()

    @property
    def has_unsaved(self) -> bool:
        return bool(self._unsaved or self._added or self._dropped or self._has_new_trials)

    def bought(self) -> Purchases:
        """By any server, as of the last sync."""
        return self._bought

    def update_purchases(
        self, seen: Purchases, unjoined: Purchases, groups: Collection[NodeGroup]
    ) -> None:
        """`unjoined` was worked out from these groups, and from `seen` as `bought` had given it."""
        with self._lock:
            self._added = {key: time for key, time in unjoined.items() if key not in seen}
            self._dropped = purchases.settled(seen, unjoined, groups, self._clock.monotonic())

    def tried(self) -> Collection[str]:
        """The keys of the trials that have had their VM, from any server."""
        return self._tried.keys()

    @property
    def has_room_for_trials(self) -> bool:
        return tried.has_room(self._tried, self._contents)

    def note_tried(self, keys: Collection[str]) -> None:
        with self._lock:
            if new := set(keys) - self._tried.keys():
                self._tried = self._tried | dict.fromkeys(new, int(self._clock.now().timestamp()))
                self._has_new_trials = True

    def known(self) -> Knowledge:
        with self._lock:
            return self._known.copy()

    def update(self, learned: Knowledge, contents_in_use: Collection[str]) -> None:
        with self._lock:
            self._contents = contents_in_use
            self._known.update(learned)
            self._unsaved.update(learned)
            self._last_used.update(dict.fromkeys(contents_in_use, self._clock.monotonic()))

    def sync(self, api: Api, *, writes: bool) -> int:
        """Take in what others have learned, and save what we have. Raises RequestError.

        Returns how many groups the ConfigMap has no room for.
        """
        data = None
        with contextlib.suppress(NotFoundError):
            data = api.get(f"{self._collection}/{NAME}").get("data", {})
        before, stored = self.known(), filter(None, map(_parse, (data or {}).values()))
        news = {key: each for key, each in stored if each != before.get(key)}
        with self._lock:
            saved = {key: self._known[key] for key in self._unsaved}
            self._known = self._in_use(self._known | news | saved)
            known = self._known.copy()
            bought = purchases.read(data or {}, self._clock)
            bought = {k: v for k, v in bought.items() if k not in self._dropped} | {**self._added}
            has_news = bool(news) or bought.keys() != self._bought.keys()
            self._bought, self._added, self._dropped = bought, {}, ()
            self._tried = trials = tried.merged(data or {}, self._tried, self._contents)
        if has_news:
            self._changed()
        wanted = _within_limit(known, data or {})
        if writes:
            patch = _patch(data or {}, wanted) | purchases.patch(data or {}, bought, self._clock)
            self._write(api, data, patch | tried.patch(data or {}, trials))
        with self._lock:
            self._unsaved -= {k for k, each in saved.items() if self._known.get(k, each) is each}
            self._has_new_trials = self._tried != trials
        return len(known) - len(wanted)

    def _write(self, api: Api, data: dict[str, str] | None, patch: dict[str, str | None]) -> None:
        if patch and data is not None:
            api.patch(f"{self._collection}/{NAME}", {"data": patch})
        elif patch:
            # If another replica has just made it, the next round adds ours.
            with contextlib.suppress(ConflictError):
                api.create(self._collection, {"metadata": {"name": NAME}, "data": patch})

    def _in_use(
        self, known: dict[tuple[str, str], LearnedNode]
    ) -> dict[tuple[str, str], LearnedNode]:
        now = self._clock.monotonic()
        self._last_used = {content: self._last_used.get(content, now) for _, content in known}
        return {k: v for k, v in known.items() if now - self._last_used[k[1]] < _KEPT_UNUSED}


def _check_value(value: str) -> str:
    return value if value in (ZONE, REGION) else labels.check_value(value)


def _check_change(change: Change) -> Change:
    labels.check_key(change.key)
    checks = {"label": _check_value, "taint": labels.parse_taint, "device": parse_amount}
    checks[change.kind](change.value)
    if not change.seen.tzinfo:
        raise ValueError("a time needs its zone")
    return change


class _Versioned(BaseModel):
    model_config = ConfigDict(defer_build=True)

    version: int


class _Record(_Versioned):
    """The value of one key. Anyone may have edited it, so it is checked like a user's file."""

    version: Literal[1]
    group: str
    content: str
    node: str
    labels: dict[LabelKey, Annotated[str, AfterValidator(_check_value)]]
    taints: tuple[TaintText, ...]
    capacity: dict[LabelKey, Quantity]
    allocatable: dict[LabelKey, Quantity]
    as_declared: frozenset[LabelKey]
    disputed: frozenset[LabelKey]
    newest: AwareDatetime | None = None
    changes: tuple[Annotated[Change, AfterValidator(_check_change)], ...] = ()
    before: str = ""
    revision: int = 0


def _parse(text: str) -> tuple[tuple[str, str], LearnedNode] | None:
    try:
        record = _Record.model_validate_json(text)
    except ValidationError:
        return None
    fields = {name: value for name, value in record if name not in ("version", "group")}
    return (record.group, record.content), LearnedNode(**fields)


def _patch(data: Mapping[str, str], wanted: Mapping[str, str]) -> dict[str, str | None]:
    removed = (key for key, text in data.items() if key not in wanted and not _is_newer(text))
    return dict.fromkeys(removed) | {
        key: text for key, text in wanted.items() if text != data.get(key)
    }


def _is_newer(text: str) -> bool:
    """A purchase, a trial, or the record of a later release that may run beside this one."""
    try:
        return _Versioned.model_validate_json(text).version > 1
    except ValidationError:
        return False


def _text(group_id: str, learned: LearnedNode) -> str:
    def quantities(resources: Resources) -> dict[str, str]:
        return {name: format_resource(name, amount) for name, amount in resources.items()}

    record = {
        "version": 1,
        "group": group_id,
        "content": learned.content,
        "node": learned.node,
        "labels": learned.labels,
        "taints": [str(each) for each in learned.taints],
        "capacity": quantities(learned.capacity),
        "allocatable": quantities(learned.allocatable),
        "as_declared": sorted(learned.as_declared),
        "disputed": sorted(learned.disputed),
    }
    optional = ("newest", "changes", "before", "revision")
    record |= {name: value for name in optional if (value := getattr(learned, name))}
    return json.dumps(record, sort_keys=True, default=datetime.isoformat)


def _key(group_id: str, content: str) -> str:
    name = re.sub(r"[^-A-Za-z0-9]", "", group_id.rpartition("/")[2])[:63]
    return f"{name}-{hashlib.sha256(f'{group_id} {content}'.encode()).hexdigest()[:12]}"


def _within_limit(known: Knowledge, present: Collection[str]) -> dict[str, str]:
    """Keys that are there already come first, so that replicas do not push out each other's."""
    keys = {_key(*key): key for key in known}
    data, size = {}, 0
    for name in sorted(keys, key=lambda name: (name not in present, name)):
        text = _text(keys[name][0], known[keys[name]])
        if (size := size + len(name) + len(text)) > _MOST_BYTES:
            break
        data[name] = text
    return data
