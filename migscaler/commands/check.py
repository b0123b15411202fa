"""`migscaler check`: tries everything that can be tried by reading."""

import functools
import itertools
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from cloudprovider.cluster.autoscaler import SCALE_DOWN_FLAGS
from cloudprovider.config import quoting
from cloudprovider.config.yaml_tree import Location
from cloudprovider.errors import InputError
from cloudprovider.fleet import Fleet
from cloudprovider.kubernetes.observation import ClusterStatus, NodeReport
from cloudprovider.model import NodeGroup
from cloudprovider.planner.facts import Pool, pool_key
from cloudprovider.planner.replacing.reasons import is_better
from cloudprovider.planner.room import free_in, weight
from cloudprovider.problems import Level, Problem, fine
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import printable
from cloudprovider.runtime.replies import RequestError
from cloudprovider.runtime.windows import Window, surprise_in
from cloudprovider.runtime.words import counted, either
from cloudprovider.signals.settings.cron import CronMetadata
from cloudprovider.signals.settings.trigger import Trigger
from cloudprovider.signals.signal import SignalStatus
from cloudprovider.status.snapshot import doubts_about
from cloudprovider.tls.checks import check_tls
from migscaler.commands.autoscaler_flags import flags_for
from migscaler.commands.output import print_json
from migscaler.config import Config, ServerSettings
from migscaler.config_loader import ConfigLoader, LoadedConfig
from providers.gce.prices.files import load_rates

_NOT_TRIED = "Not tried, since only a change can: whether the access scope allows changes."
_NOT_TRIED_OFFLINE = "Not tried offline: credentials, the MIGs, the cluster and signals' sources."


def check(
    loader: ConfigLoader, client_config: Path | None, *, as_json: bool, offline: bool = False
) -> bool:
    """Print the findings. True if none is a failure."""
    logging.disable(logging.WARNING)  # The findings say the same, and in order.
    findings = []
    for finding in _findings(loader, client_config, offline=offline):
        if finding.level is not Level.OK and not finding.cure:
            finding = replace(finding, cure="Correct it, and check again")
        findings.append(finding)
        if not as_json:
            print(printable(f"{finding.level:<8} {finding.subject}: {finding.text}"), flush=True)
            if finding.cure:
                print(printable(f"{'':<8} -> {finding.cure}"))
    counts = Counter(finding.level for finding in findings)
    passed = not counts[Level.FAILURE]
    if as_json:
        print_json({"ok": passed, "findings": [asdict(finding) for finding in findings]})
    else:
        print(
            f"\nFailures: {counts[Level.FAILURE]}. Warnings: {counts[Level.WARNING]}. "
            + (_NOT_TRIED_OFFLINE if offline else _NOT_TRIED)
        )
    return passed


def _findings(
    loader: ConfigLoader, client_config: Path | None, *, offline: bool
) -> Iterator[Problem]:
    try:
        # This command has no flags for TLS, so only a file can be held to a choice about it.
        loaded = loader.load(serving=loader.file is not None)
        entries = len(loaded.config.node_groups)
        yield fine("configuration", f"is valid, with {entries} under node_groups")
        if not loaded.config.node_groups:
            text = "is empty, so nothing will scale"
            yield Problem("node_groups", text, "Add an entry", code="no_groups")
        if loaded.has_empty_cluster_key:
            text = "is empty, so the server does not look at the Nodes"
            cure = "Write `cluster: {}`"
            yield Problem(loaded.document.place(("cluster",)), text, cure, code="empty_key")
        transport = _transport(loaded.config.server, client_config, offline=offline)
        yield from map(loaded.placed, transport)
        yield from _windows(loaded)
        yield from _of_pool_settings(loaded.config)
        with loaded.placing_errors():
            yield from _price_file(loaded) if offline else _cloud(loaded)
    except InputError as error:
        yield from (each.about("configuration") for each in error.problems)


def _transport(
    server: ServerSettings, client_config: Path | None, *, offline: bool
) -> Iterator[Problem]:
    files = (server.tls.cert, server.tls.key, server.tls.cacert) if server.tls else ()
    absent = [each for each in files if not os.path.exists(each)]
    # CI seldom has the production key. To name the autoscaler's side is to ask for the check.
    if offline and absent and not client_config:
        cure = "Make sure that the server has them; `migscaler certs DIR` writes a set"
        text = f"are not tried, as {quoting.path(absent[0])} is not here"
        yield Problem("certificates", text, cure, code="untested")
    elif server.tls:
        from cloudprovider.rpc.handshake import accepts_client  # Other commands need no gRPC.

        yield from check_tls(server.tls, client_config, Clock().now(), accepts_client)
    elif not server.insecure:
        cure = "Name them under server.tls in --config"
        yield Problem("certificates", "are not tried", cure, code="untested")
    elif server.listen.is_loopback:
        yield fine("certificates", "are not used: plaintext, on loopback only")
    else:
        text = f"are not used, so anyone who can reach {server.listen} can delete your VMs"
        cure = "Run `migscaler certs DIR`, and set server.tls"
        yield Problem("certificates", text, cure, code="plaintext")


def _windows(loaded: LoadedConfig) -> Iterator[Problem]:
    surprise_of = functools.cache(functools.partial(surprise_in, now=Clock().now()))
    windows: dict[Location, Window] = {
        (*location, position): signal.metadata.topic
        for location, signals in _signal_lists(loaded)
        for position, signal in enumerate(signals)
        if isinstance(signal.metadata, CronMetadata)
    }
    for pool in loaded.config.pool_limits:
        if window := pool.replace.window:
            windows["pools", pool.name, "replace", "window"] = window
    for location, window in windows.items():
        if surprise := surprise_of(window):
            place = loaded.document.place(location)
            cure = "Unless you mean that, give each start one end of its own"
            yield Problem(place, f"the cron window {surprise}", cure, code="odd_window")


def _price_file(loaded: LoadedConfig) -> Iterator[Problem]:
    if not (file := loaded.config.prices.file):
        return
    if os.path.exists(file):
        yield fine("prices.file", f"is valid, and dated {load_rates(file, 'prices.file').date}")
    else:
        cure = "Make sure that the server has it; `migscaler prices update` writes one"
        text = f"is not tried, as {quoting.path(file)} is not here"
        yield Problem("prices.file", text, cure, code="untested")


def _cloud(loaded: LoadedConfig) -> Iterator[Problem]:
    # Only now, so that a mistake in the file is reported without waiting for Google's client.
    from migscaler.snapshot import read_cluster, read_signals
    from providers.gce.provider import GceProvider, findings_of

    fleet = Fleet()
    provider = GceProvider.create(loaded.gce, fleet, Clock())
    credentials = provider.check_credentials()
    yield credentials
    if credentials.level is Level.OK:
        provider.read_once()
        cluster, ties = read_cluster(loaded, fleet, provider, with_hosts=True)
        yield from provider.check_permissions()
        unnamed = {each.key for each in loaded.config.node_groups if quoting.HIDDEN in each.key}
        for finding in findings_of(provider.status()):
            origin = f"{loaded.origin(finding.subject)}: " if finding.subject in unnamed else ""
            yield replace(finding, subject=origin + finding.subject)
        yield from _of_cluster(cluster, ties, loaded) if cluster else loaded.config.blind_keys
        if cluster and not cluster.problem:
            yield from _of_autoscaler(loaded.config)
        for group in (each.group for each in fleet.facts().groups.values()):
            yield fine(group.label, f"its prediction is {group.template.certainty}")
            yield from doubts_about(group)
        yield from _of_server(loaded.config.server, has_nodes=bool(cluster and not cluster.problem))
    signals = read_signals(loaded, fleet)
    yield from _of_pools(loaded.config, fleet.groups(), signals)
    for status, block in zip(signals, _signal_blocks(loaded), strict=True):
        subject = f"{status.entry}: signal {status.name}"
        if status.up:
            value = "nothing yet" if status.value is None else f"{status.value:g}"
            yield fine(subject, f"reads {value}, which asks for {status.requested} nodes")
        if status.trouble:
            level = Level.WARNING if status.up else Level.FAILURE
            yield _placed(status.trouble, loaded, block).about(subject, level)


def _of_cluster(
    cluster: ClusterStatus, ties: Mapping[str, NodeReport], loaded: LoadedConfig
) -> Iterator[Problem]:
    if cluster.problem and loaded.has_cluster_key:
        place = loaded.document.origin(("cluster", "kubeconfig"))
        yield cluster.problem.at(f"{place}: cannot read the Nodes")
    elif cluster.problem:  # Nobody has asked for the view, and the server can do without.
        cure = f"{cluster.problem.cure}, or write `cluster: false`"
        yield replace(cluster.problem.at("cannot read the Nodes"), cure=cure, level=Level.WARNING)
    else:
        yield fine("cluster", f"has {cluster.node_count} nodes")
    yield from (replace(each, level=Level.WARNING) for each in cluster.failures)
    for group_id, report in cluster.groups.items():
        for each in (ties[group_id], report):
            yield from (*each.details, *each.warnings)


def _of_server(server: ServerSettings, *, has_nodes: bool) -> Iterator[Problem]:
    """Without the Nodes, only a server that the autoscaler calls knows whose the VMs are."""
    from migscaler.commands.lookups import document_from

    if not (document := document_from(server)):
        return
    yield from document.would_delete
    for group in (each for each in document.groups if each.is_left_alone and not has_nodes):
        yield from (each for each in group.trouble if each.level is Level.FAILURE)


def _of_autoscaler(config: Config) -> Iterator[Problem]:
    from cloudprovider.cluster.reads import read_autoscaler  # These load lightkube.
    from cloudprovider.cluster.session import Session

    assert config.cluster
    namespaces = list(dict.fromkeys((config.cluster.namespace, "kube-system")))
    needed = [each for each in flags_for(config) if each.value == "true"]
    found, why = None, f"it is no pod of {either(namespaces)}"
    try:
        with Session(config.cluster.kubeconfig, Clock()).connect() as api:
            found = read_autoscaler(api, namespaces)
    except RequestError as error:
        why = f"the API server {error.problem.text}"
    if not found:
        flags = " and ".join(map(str, needed))
        yield fine("autoscaler", f"its flags are not checked, since {why}. It needs {flags}")
        return
    problems = [
        Problem("autoscaler", f"lacks {each}", each.reason, code="missing_flag")
        for each in needed
        if each.name not in found.on and not 0 < found.minor < each.since
    ]
    for name in sorted(found.off.intersection(SCALE_DOWN_FLAGS)):
        text = f"has --{name}=false, so it would not remove a node that is being replaced"
        problems.append(Problem("autoscaler", text, "Remove that flag", code="no_scale_down"))
    yield from problems or [fine("autoscaler", "has the flags for floors and for replacing nodes")]


def _signal_blocks(loaded: LoadedConfig) -> Iterator[Location]:
    """Where each signal was written. One that an entry repeats runs only once."""
    for location, signals in _signal_lists(loaded):
        for signal in dict.fromkeys(signals):
            yield *location, signals.index(signal), "metadata"


def _signal_lists(loaded: LoadedConfig) -> Iterator[tuple[Location, Sequence[Trigger]]]:
    for index, entry in enumerate(loaded.config.node_groups):
        yield ("node_groups", index, "signals"), entry.signals
    for name, pool in loaded.config.pools.items():
        yield ("pools", name, "signals"), pool.signals


def _placed(problem: Problem, loaded: LoadedConfig, block: Location) -> Problem:
    """A source's problem, with the line of the key that it is about, if it has one."""
    if not problem.key:
        return problem
    inner = ("metricProvider",) if (*block, "metricProvider") in loaded.document.lines else ()
    return problem.at(loaded.document.origin((*block, *inner, problem.key)))


def _of_pool_settings(config: Config) -> Iterator[Problem]:
    """What can be said of pools and priorities without the cloud."""
    joined = {entry.pool for entry in config.node_groups}
    for name in config.pools:
        if name not in joined:
            cure = f"Add `pool: {name}` to an entry of node_groups, or remove it"
            yield Problem(f"pool {name}", "has no entry", cure)
    if not any(entry.priority for entry in config.node_groups):
        return
    if not config.server.expander_listen:
        text = "is not heeded for pending pods, since the autoscaler's price expander chooses"
        yield Problem("priority", text, "Set server.expander_listen")
    if not (config.cluster and config.cluster.label_nodes):
        yield Problem(
            "priority",
            "is lost if the autoscaler splits a scale-up over groups that look alike",
            "Set cluster.label_nodes, or run it without --balance-similar-node-groups",
        )


def _of_pools(
    config: Config, groups: Sequence[NodeGroup], signals: Sequence[SignalStatus]
) -> Iterator[Problem]:
    """Pools and floors, against the groups as their provider has them."""
    members = defaultdict[str, list[NodeGroup]](list)
    for group in groups:
        members[group.entry].append(group)
        members[pool_key(group.pool)].append(group)
    most = {key: sum(group.max_size for group in each) for key, each in members.items()}
    for pool in config.pool_limits:
        if (key := pool_key(pool.name)) in most:
            yield from _of_pool(pool, members[key], most[key])
            for shared in {key, *(group.entry for group in members[key])}:
                most[shared] = pool.capped(most[shared])
    asked = {(each.entry, f"signal {each.name}"): each.requested for each in signals}
    windows = (
        (key, trigger.metadata.desired_replicas)
        for key, triggers in config.signals.items()
        for trigger in triggers
        if isinstance(trigger.metadata, CronMetadata)
    )
    floors = dict.fromkeys(windows, "a cron window")
    floors |= {(key, nodes): name for (key, name), nodes in asked.items()}
    for (key, nodes), name in floors.items():
        if nodes > most.get(key, nodes):
            text = f"{name} asks for {nodes} nodes, but the limits allow only {most[key]}"
            yield Problem(key, text, "Raise max, in node_groups or in pools, or ask for fewer")


def _of_pool(pool: Pool, groups: Sequence[NodeGroup], most: int) -> Iterator[Problem]:
    subject, size = f"pool {pool.name}", sum(group.target_size for group in groups)
    yield fine(subject, f"has {counted(size, 'node')} in {counted(len(groups), 'group')}")
    if pool.min > most:
        text = f"its min is {pool.min}, but its groups' max add up to only {most}"
        yield Problem(subject, text, "Raise max in node_groups, or lower min in pools")
    if (least := sum(group.min_size for group in groups)) > pool.capped(least):
        text = f"its groups' min add up to {least}, above its max of {pool.max}"
        yield Problem(subject, text, "Lower min in node_groups, or raise max in pools")
    yield from _of_budget(pool, groups, subject)
    kinds = {(e.priority, e.hourly_price, *e.template.allocatable.items()): e for e in groups}
    pairs = itertools.permutations(kinds.values(), 2)
    if pool.move_back and not (pool.machines or any(itertools.starmap(is_better, pairs))):
        text = "has move_back, but no group is better than another"
        yield Problem(subject, text, "Add a cheaper group, set a priority, or remove move_back")


def _of_budget(pool: Pool, groups: Sequence[NodeGroup], subject: str) -> Iterator[Problem]:
    least = max(pool.min, 1)
    for key, left in free_in(pool, groups, ()).free.items():
        limit = f"its {key} of {pool.caps[key]:g}"
        if left < 0:
            what = "has more nodes than" if key == "max" else "is above"
            text = f"{what} {limit}, so it will not grow"
            yield Problem(subject, text, f"Raise {key} in pools, or wait for it to shrink")
        elif key != "max" and least * min(weight(key, each) for each in groups) > pool.caps[key]:
            text = f"{limit} is too low for {counted(least, 'node')}"
            yield Problem(subject, text, f"Raise {key} in pools")
