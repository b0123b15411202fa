"""Reads an Ignition configuration of version 2 or 3: its files and its systemd units."""

import json
from urllib.parse import unquote_to_bytes

from cloudprovider.kubelet import entries
from cloudprovider.kubelet.containers import systemd
from cloudprovider.kubelet.containers.contents import STEP, Contents, from_base64, text_of
from cloudprovider.kubelet.containers.yaml_documents import as_list, as_text, at


def unpack(contents: Contents, text: str, place: str) -> bool:
    """False if the text is not Ignition."""
    try:
        config = json.loads(text)
    except ValueError:
        if is_meant := text.lstrip().startswith("{") and '"ignition"' in text:
            contents.warn(entries.ignored(place, "not valid JSON"))
        return is_meant
    if not isinstance(at(config, "ignition"), dict):
        return False
    contents.is_early, others = True, at(config, "ignition", "config")
    if at(others, "replace", "source"):
        _other(contents, at(others, "replace"), f"the configuration that replaces {place}")
        return True
    contents.source(json.dumps(config.get("kernelArguments")), place)
    mounts = (as_text(at(each, "path")) for each in as_list(at(config, "storage", "filesystems")))
    if at(config, "storage", "disks") or any(each.startswith("/var") for each in mounts):
        contents.warn(entries.unsure(f"{place} storage", "it may change the size of a file system"))
    _files(contents, at(config, "storage", "files"), place)
    _units(contents, at(config, "systemd", "units"), place)
    for number, other in enumerate(as_list(at(others, "merge") or at(others, "append")), start=1):
        _other(contents, other, f"configuration {number} merged into {place}")
    return True


def _other(contents: Contents, resource: object, place: str) -> None:
    if not unpack(contents, contents.take(_data(resource)), place):
        contents.warn(entries.left_out(place, entries.FETCHED))


def _files(contents: Contents, files: object, place: str) -> None:
    for number, file in enumerate(as_list(files), start=1):
        contents.spend(STEP)
        path, append = as_text(at(file, "path")), at(file, "append")
        where = f"entry {number} of {place} storage.files"
        if path and at(file, "contents", "source"):
            # In version 2 `append` is a switch, and in version 3 a list.
            text = contents.source(_data(at(file, "contents")), where)
            contents.write(path, text, where, append=append is True)
        for resource in as_list(append) if path else ():
            contents.write(path, contents.source(_data(resource), where), where, append=True)


def _units(contents: Contents, units: object, place: str) -> None:
    for number, unit in enumerate(as_list(units), start=1):
        contents.spend(STEP)
        if at(unit, "mask") is True:
            continue
        path = f"{systemd.FOLDER}/{as_text(at(unit, 'name'))}"
        where = f"entry {number} of {place} systemd.units"
        if text := as_text(at(unit, "contents")):
            contents.write(path, contents.source(text, where), where)
        for position, drop_in in enumerate(as_list(at(unit, "dropins")), start=1):
            name, text = as_text(at(drop_in, "name")), as_text(at(drop_in, "contents"))
            contents.spend(len(path))
            inner = f"drop-in {position} of {where}"
            contents.write(f"{path}.d/{name}", contents.source(text, inner), inner)


def _data(resource: object) -> str:
    """The text in a data URL. Any other URL would have to be fetched."""
    header, _, data = as_text(at(resource, "source")).partition(",")
    if not header.startswith("data:"):
        return entries.UNKNOWN
    decoded = unquote_to_bytes(data.encode(errors="replace"))
    if header.endswith(";base64"):
        return from_base64(decoded.decode(errors="replace"))
    return text_of(decoded)
