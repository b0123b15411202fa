"""Writes the `definitions` of the chart's values.schema.json from the configuration's model.

They hold the keys, and the few values that are a choice of words. Types are left to the server,
which reads every scalar as text: Helm would refuse `max: "+5"` or `quotas: "off"`, which work.
"""

import json
from pathlib import Path
from typing import Any

from migscaler.config import Config

FILE = Path(__file__).parent / "migscaler" / "values.schema.json"
_START = '  "definitions": '


def updated(text: str) -> str:
    """The file with new definitions. What comes before them is written by hand."""
    schema = Config.model_json_schema(ref_template="#/definitions/{model}")
    models = {"Config": schema, **schema.pop("$defs")}
    # The chart writes this block, and has its own words for one that is given.
    schema["properties"]["server"] = {}
    del models["ServerSettings"], models["TlsFiles"]
    # Editors are not offered this key of KEDA's, but it may be there if it is empty.
    models["Trigger"]["properties"]["authenticationRef"] = {"enum": []}
    definitions = json.dumps({name: _keys(each) for name, each in models.items()}, indent=2)
    return text.partition(_START)[0] + _START + definitions.replace("\n", "\n  ") + "\n}\n"


def _keys(schema: dict[str, Any]) -> dict[str, Any]:
    """With no `type`, each keyword lets other kinds of value pass, such as null or a text entry."""
    kept = {key: schema[key] for key in ("$ref", "if", "propertyNames") if key in schema}
    for choice in schema.get("anyOf", ()):
        kept |= _keys(choice)
    if "enum" in schema and all(isinstance(each, str) for each in schema["enum"]):
        kept["enum"] = [*schema["enum"], None]
    if "properties" in schema:
        kept["properties"] = {key: _keys(each) for key, each in schema["properties"].items()}
    if "allOf" in schema:
        kept["allOf"] = [_keys(each) for each in schema["allOf"]]
    for key in ("additionalProperties", "items", "then"):
        if (inner := schema.get(key, {})) is False:
            kept[key] = False
        elif inner and (inner := _keys(inner)):
            kept[key] = inner
    return kept


if __name__ == "__main__":
    FILE.write_text(updated(FILE.read_text()))
