"""Writes and reads `/status.json`. A number that JSON lacks, such as NaN, becomes null."""

import functools

from pydantic import TypeAdapter

from cloudprovider.status.document import Document


def encode(document: Document) -> bytes:
    return _adapter().dump_json(document)


def decode(data: bytes) -> Document:
    """Raises ValueError. Fields that a later release has added are left out."""
    return _adapter().validate_json(data)


@functools.cache
def _adapter() -> TypeAdapter[Document]:
    return TypeAdapter(Document)
