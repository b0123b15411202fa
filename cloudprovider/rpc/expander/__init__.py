"""The autoscaler's gRPC expander, on a port and in a process of its own.

A request repeats every pending pod for every group, so 100 groups and 500 pods make 250 MB. grpcio
hands over only whole messages, and holds three copies of one while it does. So this speaks HTTP/2
through h2, and reads a request as it arrives, one pod at a time.
Only `server` runs in the main process.
"""
