"""The gRPC edge. No gRPC or protobuf type leaves this package.

The autoscaler makes thousands of calls a loop, one after another, and one busy Python thread in
the serving process makes each of them some 70 times slower. So calls are served by a small
process of their own, the *front* (`front`, `service`), which holds every read's reply ready
encoded. The main process (`server`, `calls`) keeps those replies current and carries out what
the front forwards. `link` is what the two say to each other, and `codec` the wire format.
"""
