"""What the autoscaler says of itself, in the ConfigMap `cluster-autoscaler-status`."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import yaml
from pydantic import AliasPath, AwareDatetime, BaseModel, Field

CONFIG_MAP = "cluster-autoscaler-status"


class _GroupReport(BaseModel):
    name: str
    scale_up: str = Field("", validation_alias=AliasPath("scaleUp", "status"))
    error: str = Field("", validation_alias=AliasPath("scaleUp", "backoffInfo", "errorCode"))
    message: str = Field("", validation_alias=AliasPath("scaleUp", "backoffInfo", "errorMessage"))


class _Status(BaseModel):
    health: str = Field(validation_alias=AliasPath("clusterWide", "health", "status"))
    time: AwareDatetime = Field(
        validation_alias=AliasPath("clusterWide", "health", "lastProbeTime")
    )
    groups: list[_GroupReport] = Field([], validation_alias="nodeGroups")


@dataclass(frozen=True, slots=True)
class AutoscalerStatus:
    time: datetime
    is_cluster_healthy: bool
    backoffs: Mapping[str, str]
    """By group id, the error that began it."""
    unhealthy: frozenset[str]


def parse(text: str) -> AutoscalerStatus | None:
    """None for the prose that releases before 1.30 write, and while the autoscaler starts."""
    try:
        status = _Status.model_validate(yaml.safe_load(text))
    except (ValueError, yaml.YAMLError, RecursionError):
        return None
    return AutoscalerStatus(
        status.time,
        status.health != "Unhealthy",
        {
            g.name: ": ".join(filter(None, (g.error, g.message)))[:300]
            for g in status.groups
            if g.scale_up == "Backoff"
        },
        frozenset(each.name for each in status.groups if each.scale_up == "Unhealthy"),
    )
