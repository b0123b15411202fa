"""`migscaler schema`: the configuration's JSON Schema, for editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from migscaler.config import Config
from providers.gce.config.settings import SELECTORS

_FLAG_FORMS = r"^([0-9]+:[0-9]+:.+|mig:.*namePrefix=.+)$"


class _AsPeopleWriteIt(GenerateJsonSchema):
    """Allows what the loader allows: quoted numbers and booleans, bare text, and empty keys."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        inner = self.generate_inner(schema["schema"])
        is_nullable = {"type": "null"} in inner.get("anyOf", ())
        result = inner if is_nullable else {"anyOf": [inner, {"type": "null"}]}
        default = schema.get("default")
        return {**result, "default": default} if isinstance(default, str | int | float) else result

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return _or_text(super().int_schema(schema), r"^[0-9]+$")

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return _or_text(super().float_schema(schema), r"^[-+.0-9eE]+$")

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return _or_text(super().bool_schema(schema), r"^([tT]rue|[fF]alse)$")

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return {**super().str_schema(schema), "type": ["string", "number"]}


def _or_text(schema: JsonSchemaValue, pattern: str) -> JsonSchemaValue:
    return {**schema, "type": [schema["type"], "string"], "pattern": pattern}


def configuration_schema() -> dict[str, Any]:
    schema = Config.model_json_schema(schema_generator=_AsPeopleWriteIt)
    entry = schema["$defs"]["GroupEntry"]
    entry.update(_or_text(entry, _FLAG_FORMS))
    selectors = [{"type": "object", "required": [key]} for key in SELECTORS]
    entry["oneOf"] = [{"type": "string"}, *selectors]
    return {"$schema": _AsPeopleWriteIt.schema_dialect, **schema, "title": "migscaler"}
