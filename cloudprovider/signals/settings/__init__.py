"""The schema of a group's `signals`. Checking it opens no file and no connection."""

from cloudprovider.signals.settings.trigger import Trigger, repeated_names

__all__ = ["Trigger", "repeated_names"]
