"""The messages between the main process and the expander's, besides those that the front shares."""

from dataclasses import dataclass

from cloudprovider.pools.ranking import Question
from cloudprovider.rpc.messages import Credentials


@dataclass(frozen=True, slots=True)
class Start:
    host: str
    port: int
    credentials: Credentials


@dataclass(frozen=True, slots=True)
class Call:
    number: int
    question: Question
    caller: str
