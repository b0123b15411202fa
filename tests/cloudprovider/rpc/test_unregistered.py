"""Which instances may be deleted as unregistered."""

import contextlib
from dataclasses import replace

import pytest

from cloudprovider.errors import FailedPreconditionError, UnavailableError
from cloudprovider.model import CreationFailure, Instance, InstanceState, NodeState
from cloudprovider.rpc.unregistered import check_unregistered
from tests.support.signals import group

RUNNING, CREATING = InstanceState.RUNNING, InstanceState.CREATING
FAILED = CreationFailure("QUOTA_EXCEEDED", "")


@pytest.mark.parametrize(
    ("state", "failure", "node", "met_by_front", "error"),
    [
        (RUNNING, None, NodeState.UNKNOWN, False, None),
        (RUNNING, None, NodeState.UNKNOWN, True, FailedPreconditionError),
        (RUNNING, None, NodeState.ABSENT, False, None),
        (RUNNING, None, NodeState.ABSENT, True, FailedPreconditionError),
        (RUNNING, None, NodeState.UNREAD, False, UnavailableError),
        (RUNNING, None, NodeState.NOT_READY, False, FailedPreconditionError),
        (RUNNING, None, NodeState.UNMATCHED, False, FailedPreconditionError),
        (CREATING, None, NodeState.UNMATCHED, False, FailedPreconditionError),
        (CREATING, None, NodeState.NOT_READY, False, None),
        (CREATING, FAILED, NodeState.UNREAD, False, None),
        (CREATING, FAILED, NodeState.READY, True, None),
    ],
)
def test_only_one_that_surely_has_no_live_node(state, failure, node, met_by_front, error):
    web = replace(group("web"), instances=(Instance("id", "vm", state, failure, node=node),))
    with pytest.raises(error) if error else contextlib.nullcontext():
        check_unregistered(web, ["id"], None, ["vm"] if met_by_front else [])
