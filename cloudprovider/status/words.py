"""Small helpers for text that people read."""


def counted(count: int, noun: str) -> str:
    """`1 node`, `2 nodes`."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."
