"""The gRPC server. No gRPC or protobuf type leaves this package.

The autoscaler makes thousands of calls in each loop, one after another, and one busy Python thread
in the serving process makes each of them about 70 times slower. So a small separate process, the
*front* (`front/`), serves the calls. It holds the reply to every read, already encoded.

The main process keeps those replies current (`server`) and carries out the calls that the front
forwards (`calls`). The two exchange `messages` over a `link`. `codec` is the gRPC wire format.

The autoscaler's expander has a port and a process of its own (`expander/`).
"""
