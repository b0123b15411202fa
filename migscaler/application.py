"""The running server: starts its parts, applies changed files to them, and stops them."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import timedelta
from operator import attrgetter
from pathlib import Path

from prometheus_client.metrics_core import Metric

from cloudprovider.cluster.membership import Membership
from cloudprovider.config.reloader import Reloader
from cloudprovider.cost.spending import Spending
from cloudprovider.errors import InputError, UnavailableError
from cloudprovider.fleet import Fleet
from cloudprovider.pools.controller import PoolController
from cloudprovider.rpc.expander.server import Expander
from cloudprovider.rpc.server import Server
from cloudprovider.runtime import logs
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.signals.demand import Demand
from cloudprovider.status import metrics
from cloudprovider.status.document import Document, document_of
from cloudprovider.status.http_server import HttpServer, Views
from cloudprovider.status.snapshot import Status
from cloudprovider.tls.certificates import Identity, TlsFiles, load_identity
from migscaler.config import Config
from migscaler.config_loader import ConfigLoader, LoadedConfig
from providers.gce.provider import GceProvider, GceStatus, metrics_of, summary_of

log = logging.getLogger(__name__)

_FRONT, _BACKGROUND = "the front process", "the background work"
_EXPANDER = "the expander's process"

_FIXED_AT_START = (
    "server.listen",
    "server.http_listen",
    "server.expander_listen",
    "server.insecure",
    "gce.credentials",
    "gce.api_endpoint",
    "gce.provider_id",
    "gce.gpu_label",
    "gce.calls_per_minute",
    "cluster",
)


class Application:
    """Raises InputError if it cannot start, and then leaves nothing running."""

    def __init__(self, loader: ConfigLoader, *, dry_run: bool = False) -> None:
        self._loader = loader
        self._clock = clock = Clock()
        self._problems = ProblemLog(log)
        # Each file is watched from before it is read, so that no change falls in between.
        self._reloaders = [
            Reloader("configuration", lambda: _present(loader.file), self._reload_config)
        ]
        self._loaded = loaded = loader.load(serving=True)
        self._first = self._config = config = loaded.config
        self._tls = config.server.tls
        self._reloaders += [
            Reloader("certificates", lambda: _tls_paths(self._tls), self._reload_certificates),
            Reloader("prices", lambda: _present(self._config.prices.file), self._reload_prices),
        ]
        self._identity = load_identity(self._tls, clock.now()) if self._tls else None
        self._fleet = fleet = Fleet(dry_run=dry_run, sees_cluster=config.cluster is not None)
        self._provider = GceProvider.create(loaded.gce, fleet, clock, dry_run=dry_run)
        self._membership = Membership(fleet, self._provider, clock)
        self._cluster = None
        if view := config.cluster:
            # Only now, so that a server without the view loads no Kubernetes client.
            from cloudprovider.cluster.controller import ClusterController

            self._cluster = ClusterController(
                view,
                fleet,
                self._provider,
                self._membership,
                clock,
                dry_run=dry_run,
                chooses_machines=bool(config.machines),
            )
        self._spending: Spending | None = None
        with contextlib.ExitStack() as closing:
            if self._cluster:
                closing.callback(self._cluster.close)
            self._demand = Demand(fleet, clock)
            closing.callback(self._demand.close)
            self._pools = PoolController(fleet, clock)
            if self._cluster:
                self._pools.watch(self._cluster.replacer.follow)
            listen = str(config.server.listen)
            labels_nodes = config.cluster is not None and config.cluster.label_nodes is not False
            self._server = Server(
                listen,
                self._identity,
                self._provider,
                fleet,
                labels_nodes=labels_nodes,
                pools=self._pools,
                membership=self._membership,
            )
            closing.callback(self._server.close)
            self._expander = None
            if (address := config.server.expander_listen) and self._identity:
                self._expander = Expander(
                    address.host, address.port, self._identity, self._provider, fleet, self._pools
                )
                closing.callback(self._expander.close)
            if http := config.server.http_listen:
                self._spending = Spending(fleet, clock)
                registry = metrics.registry_of(self._metrics)
                http_server = HttpServer(
                    http.host,
                    http.port,
                    lambda: self._server.ready,
                    registry,
                    self._stuck_part,
                    Views(self._document, clock),
                )
                closing.callback(http_server.close)
            self._closing = closing.pop_all()

    def run(self, stop: threading.Event, when_ready: Callable[[], None] = lambda: None) -> None:
        """Serve until `stop` is set, then finish the calls in flight."""
        fleet, finished = self._fleet, threading.Event()
        background = threading.Thread(target=self._provider.run, args=[finished], daemon=True)
        try:
            self._announce()
            self._configure_demand()  # First, so that no group is ever offered without its pool.
            background.start()
            if self._cluster:
                self._cluster.start()
            announced, next_step = False, 0.0
            while not stop.wait(0.25):
                if part := self._dead_part(background):
                    log.error("%s has died; finishing the calls in flight", part)
                    raise UnavailableError("a part of the server died; stopping, to be restarted")
                if self._server.ready and not announced:
                    announced = True
                    log.info("ready, with %d node groups", len(fleet.groups()))
                    when_ready()
                if self._clock.monotonic() >= next_step:
                    next_step = self._clock.monotonic() + 1
                    for reloader in self._reloaders:
                        reloader.check()
            log.info("stopping")
        finally:
            self._closing.close()
            finished.set()

    def _dead_part(self, background: threading.Thread) -> str | None:
        alive = {
            _FRONT: self._server.alive,
            _EXPANDER: not self._expander or self._expander.alive,
            _BACKGROUND: background.is_alive() and (not self._cluster or self._cluster.alive),
        }
        alive |= {loop.name: not loop.has_died for loop in (self._pools.loop, self._demand.loop)}
        return next((part for part, is_alive in alive.items() if not is_alive), None)

    def _stuck_part(self) -> str | None:
        if self._provider.is_stuck():
            part = _BACKGROUND
        elif stuck := [each for each in (self._pools.loop, self._demand.loop) if each.is_stuck]:
            part = stuck[0].name
        elif not self._server.responds():
            part = _FRONT
        else:
            self._problems.clear(self, "probes", "nothing is stuck any more")
            return None
        self._problems.report(self, "probes", f"{part} is stuck, so the probes fail")
        return part

    def _status(self) -> Status[GceStatus]:
        plan = self._pools.latest
        silence = self._clock.monotonic() - plan.facts.last_loop
        return Status(
            plan=plan,
            histories=self._fleet.history.by_group(),
            last_loop=self._clock.now() - timedelta(seconds=silence) if plan.facts.loops else None,
            cloud=self._provider.status(),
            signals=self._demand.statuses(),
            calls=self._server.tallies(),
            reloads=[reloader.status() for reloader in self._reloaders],
            certificate_expiries=self._identity.expiries if self._identity else {},
            failed_handshakes=self._server.failed_handshakes,
            dropped_log_lines=logs.dropped_lines(),
            cluster=self._cluster.status() if self._cluster else None,
            spent=self._spending.totals() if self._spending else {},
            ties=self._membership.reports(),
            departures=self._fleet.history.departures(),
        )

    def _document(self) -> Document:
        status = self._status()
        return document_of(status, summary_of(status.cloud), self._clock.now())

    def _metrics(self) -> Iterator[Metric]:
        status = self._status()
        yield from metrics.of_status(status)
        yield from metrics_of(status.cloud)
        keys = self._first.cluster.cost_by if self._first.cluster else ()
        if keys and self._cluster and (running := self._cluster.replacer.running_pods()):
            from cloudprovider.cost import shares

            yield from shares.metrics_of(status.plan.facts.provided, *running, keys)

    def _announce(self) -> None:
        listen = replace(self._config.server.listen, port=self._server.port)
        log.info("listening on %s, %s", listen, "with mutual TLS" if self._tls else "in plaintext")
        if self._expander and (address := self._config.server.expander_listen):
            log.info("the expander is at %s", replace(address, port=self._expander.port))
        if not self._tls and not listen.is_loopback:
            log.warning("anyone who can reach %s can delete your VMs; set server.tls", listen)
        if not self._config.node_groups:
            log.warning("node_groups is empty, so nothing will scale")
        if self._loaded.has_empty_cluster_key:
            log.warning("cluster is empty, so the Nodes are not looked at; write `cluster: {}`")
        if self._fleet.dry_run:
            log.warning("dry run: changes are logged and not made")
        if self._fleet.dry_run and self._config.cluster and self._config.cluster.label_nodes:
            log.info("for balancing, give the autoscaler `migscaler autoscaler-flags --dry-run`")
        if self._fleet.dry_run and not self._cluster:
            log.warning("without `cluster: {}`, a dry run cannot say which VMs would be deleted")

    def _reload_config(self) -> None:
        # Everything that a bad file can fail comes first, so that it changes nothing.
        old, new = self._loaded, self._loader.reload(self._loaded)
        config, old_tls, old_identity = new.config, self._tls, self._identity
        with new.placing_errors():
            has_new_tls = config.server.tls != old_tls
            identity = self._load_identity(config.server.tls) if has_new_tls else None
            try:
                self._apply(new)
                self._use(config.server.tls, identity)
            except InputError:
                raise  # From the provider, which is first and has then changed nothing.
            except Exception:
                self._apply(old)
                self._use(old_tls, old_identity)
                raise
        kept = {entry.key for entry in config.node_groups}
        if gone := [entry.key for entry in old.config.node_groups if entry.key not in kept]:
            log.warning("no longer in node_groups: %s", ", ".join(gone))
        if stuck := [k for k in _FIXED_AT_START if _value(config, k) != _value(self._first, k)]:
            log.warning("restart the server to apply the new %s", ", ".join(stuck))

    def _apply(self, loaded: LoadedConfig) -> None:
        self._provider.reconfigure(loaded.gce)
        self._loaded = loaded
        self._config = config = loaded.config
        logs.configure(config.log.level, as_json=config.log.format == "json")
        self._configure_demand()

    def _configure_demand(self) -> None:
        config = self._config
        self._pools.configure(config.pool_limits, config.backoff)
        self._demand.configure(config.signals)
        if self._cluster:
            self._cluster.chooses_machines = bool(config.machines)
        for each in () if self._cluster else config.blind_keys:
            self._problems.report(self, each.subject, str(each))

    def _reload_prices(self) -> None:
        self._provider.reload_prices()

    def _reload_certificates(self) -> None:
        self._use(self._tls, self._load_identity(self._tls))

    def _load_identity(self, files: TlsFiles | None) -> Identity | None:
        """None for a switch between TLS and plaintext, which takes a restart."""
        return load_identity(files, self._clock.now()) if self._tls and files else None

    def _use(self, files: TlsFiles | None, identity: Identity | None) -> None:
        if identity:
            self._identity, self._tls = identity, files
            self._server.use_identity(identity)
            if self._expander:
                self._expander.use_identity(identity)


def _present(path: Path | None) -> list[Path]:
    return [path] if path else []


def _tls_paths(files: TlsFiles | None) -> list[Path]:
    return [files.cert, files.key, files.cacert] if files else []


def _value(config: Config, key: str) -> object:
    return attrgetter(key)(config)
