"""Finds a cluster's MIGs and proposes a configuration for them. It only reads."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from cloudprovider.cluster.outline import Outline
from cloudprovider.errors import InputError
from cloudprovider.problems import Problem
from providers.gce.compute.client import Compute
from providers.gce.config import Draft
from providers.gce.survey import membership, proposal, reading


def draft(compute: Compute, cluster: Outline, projects: Sequence[str], now: datetime) -> Draft:
    """With no `projects`, it looks in those that the Nodes name."""
    survey = reading.read(compute, cluster.nodes, projects)
    workers, notes = membership.workers(
        survey.migs, cluster, partial(reading.is_booting, compute, now)
    )
    notes = [*survey.notes, *notes]
    if not workers:
        text = f"found no MIG of this cluster's workers in {', '.join(survey.projects)}"
        cure = "check the kubeconfig's current context, or name their project with --project"
        raise InputError.of(Problem("", text, cure), *(Problem("", note) for note in notes))
    return proposal.propose(workers, [each.mig.ref for each in survey.migs], notes)
