"""Calls the expander as the autoscaler does: over TLS, with no certificate."""

import grpc

from cloudprovider.rpc.wire import expander_pb2 as pb
from cloudprovider.rpc.wire import kubernetes_pb2 as k8s
from tests.support.fleets import group_id

METHOD = "/grpcplugin.Expander/BestOptions"


def channel_to(deployment, authority=None):
    credentials = grpc.ssl_channel_credentials(
        ((authority or deployment.tls) / "ca.crt").read_bytes()
    )
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.max_send_message_length", -1)]
    return grpc.secure_channel(deployment.expander, credentials, options)


def pod(name="pod", padding=0, **requests):
    amounts = {key: k8s.Quantity(string=value) for key, value in requests.items()}
    return k8s.Pod(
        metadata={"name": name, "annotations": {"padding": "x" * padding}},
        spec={"containers": [{"resources": {"requests": amounts}}]},
    )


def option(name, count, pods, generation="new", **place):
    """`generation` is old, new or both."""
    return pb.Option(
        nodeGroupId=group_id(name, **place),
        nodeCount=count,
        pod=pods if generation != "new" else (),
        podBytes=[each.SerializeToString() for each in pods if generation != "old"],
    )


def best(channel, *options, **nodes):
    """The names of the groups in the reply."""
    request = pb.BestOptionsRequest(options=options, **nodes).SerializeToString()
    reply = pb.BestOptionsResponse.FromString(channel.unary_unary(METHOD)(request, timeout=20))
    return [each.nodeGroupId.rpartition("/")[2] for each in reply.options]
