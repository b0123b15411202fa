import threading
from multiprocessing.connection import Pipe

from cloudprovider.rpc.link import Link


def test_a_backlog_keeps_its_order_and_only_the_latest_message_of_each_key():
    busy, release = threading.Event(), threading.Event()

    def encode(message):
        busy.set()
        release.wait(10)
        return message

    ours, theirs = Pipe()
    sender, receiver = Link(ours, encode), Link(theirs)
    sender.send("first")
    assert busy.wait(10)
    for number in range(250):
        sender.send(f"state {number}", key="group")
        sender.send(number)
    release.set()
    sender.close()
    assert list(receiver.receive()) == ["first", "state 249", *range(250)]
    receiver.close()
