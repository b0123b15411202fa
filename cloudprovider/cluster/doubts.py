"""Where a group's template may be wrong, in ways that one VM would show. No I/O.

Each doubt has a key, under which its trial is recorded. For a group that has never had a node, that
is its template's content. For one that has, it also stands for what was learned. So a fact that a
trial has confirmed is not tried again, but one that a faulty node brings later is, each time.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from cloudprovider.cluster.changes import Change
from cloudprovider.cluster.learning import LearnedNode
from cloudprovider.cluster.templates import placed
from cloudprovider.cluster.tried import content_of
from cloudprovider.kubernetes.leeway import Assumption, Leeway
from cloudprovider.kubernetes.scheduling import Needs
from cloudprovider.kubernetes.units import parse_amount
from cloudprovider.model import Certainty, Declaration, NodeGroup, NodeTemplate

_SMALLER = Decimal("0.99")  # Equal machines differ by less.


class Candidate(NamedTuple):
    """A group that has no node to go by."""

    group_id: str
    name: str
    price: float
    template: NodeTemplate
    key: str
    leeway: Leeway
    has_machine: bool
    revision: int
    wider: Leeway | None = None
    """With what earlier nodes got after they had joined."""

    def assume(self, needs: Needs) -> tuple[str, Assumption] | None:
        """With the key of the trial that would tell."""
        if assumed := self.leeway.assume(needs, self.template):
            return self.key, assumed
        if self.wider and (assumed := self.wider.assume(needs, self.template)):
            return _key(content_of(self.key), self.revision, assumed.changes), assumed
        return None


def candidate_of(
    group: NodeGroup, template: NodeTemplate, learned: LearnedNode | None
) -> Candidate | None:
    """`template` is the group's own, once real nodes have corrected it."""
    if not (declaration := group.declaration):
        return None
    wider = None
    if learned:
        leeway = _back_to(group.template, template)
        wider = _widened(leeway, learned.changes, declaration)
    elif template.certainty is Certainty.UNSURE or not declaration.has_boot_data:
        machine_type = group.offering.machine_type if group.offering else ""
        leeway = Leeway.unsure(declaration.doubted, declaration.zone, machine_type)
        leeway = replace(leeway, labels=dict.fromkeys(declaration.remove_labels, ()))
    else:
        return None
    return Candidate(
        group_id=group.id,
        name=group.name,
        price=group.hourly_price,
        template=template,
        key=key_of(group, template, learned),
        leeway=leeway,
        has_machine=bool(group.target_size),
        revision=learned.revision if learned else 0,
        wider=wider,
    )


def key_of(group: NodeGroup, template: NodeTemplate, learned: LearnedNode | None) -> str:
    content = group.declaration.content if group.declaration else ""
    losses = sorted(_losses(group.template, template))
    return _key(content, learned.revision if learned else 0, losses)


def _key(content: str, revision: int, facts: Sequence[str]) -> str:
    digest = hashlib.sha256(repr((revision, *facts)).encode()).hexdigest()[:8]
    return f"{content}.{digest}" if facts else content


def _losses(predicted: NodeTemplate, learned: NodeTemplate) -> Iterator[str]:
    """What was learned that could keep a pod out."""
    yield from (key for key, value in predicted.labels.items() if learned.labels.get(key) != value)
    yield from (str(each) for each in learned.taints if each not in predicted.taints)
    for name, amount in predicted.allocatable.items():
        if (has := learned.allocatable.get(name, amount)) < amount * _SMALLER:
            yield f"{name} {has / amount:.1f}"


def _back_to(predicted: NodeTemplate, learned: NodeTemplate) -> Leeway:
    """Each thing that was learned may be as it was predicted."""
    keys = predicted.labels.keys() | learned.labels.keys()
    return Leeway(
        labels={key: (predicted.labels.get(key),) for key in keys},
        doubted=frozenset(each.key for each in learned.taints if each not in predicted.taints),
        resources=predicted.allocatable,
    )


def _widened(leeway: Leeway, changes: Sequence[Change], declaration: Declaration) -> Leeway | None:
    # Controllers give their keys a prefix. Another is someone's own, or an unread script's.
    is_unread = declaration.doubts or not declaration.has_boot_data
    likely = [each for each in changes if "/" in each.key or is_unread]
    labels = {
        each.key: (*leeway.labels.get(each.key, ()), placed(each.value, declaration))
        for each in likely
        if each.kind == "label" and each.key not in declaration.remove_labels
    }
    devices = {
        each.key: max(parse_amount(each.value), leeway.resources.get(each.key, Decimal(0)))
        for each in likely
        if each.kind == "device"
    }
    wider = replace(
        leeway, labels={**leeway.labels, **labels}, resources={**leeway.resources, **devices}
    )
    return wider if labels or devices else None
