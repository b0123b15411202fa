"""`migscaler serve`."""

import gc
import threading
from collections.abc import Callable

from cloudprovider.runtime import logs
from migscaler.config_loader import ConfigLoader


def serve(
    loader: ConfigLoader,
    stop: threading.Event,
    *,
    dry_run: bool = False,
    when_ready: Callable[[], None] = lambda: None,
) -> None:
    loaded = loader.load(serving=True)
    logs.install_queue()
    logs.configure(loaded.config.log.level, as_json=loaded.config.log.format == "json")
    # Only now, so that a mistake in the file is reported without waiting for Google's client.
    from migscaler.application import Application

    with loaded.placing_errors():
        application = Application(loader, dry_run=dry_run)

    def ready() -> None:
        # Google's client and the groups stay for long, and no collection need walk them again.
        gc.collect()
        gc.freeze()
        when_ready()

    gc.freeze()
    application.run(stop, ready)
