"""What a VM's image and boot data do, for a group that was inserted through the API.

Nothing boots here, so a fleet's `node` block stands for the effect of a group's image and metadata.
A VM with the same image and metadata gets the same block. With any other it joins no cluster, which
is what becomes of a copy that lost a join token.
"""

import re
from typing import NamedTuple

from providers.gce.emulator.fleet import MigSpec, NodeSpec
from providers.gce.emulator.templates import Template, Templates

_BootData = tuple[str, frozenset[tuple[str, str]]]


class _Example(NamedTuple):
    name: str
    template: Template
    node: NodeSpec


class BootEffects:
    """It outlasts the groups that it learned from, as their boot data would go on working."""

    def __init__(self, templates: Templates) -> None:
        self._templates = templates
        self._examples: dict[_BootData, dict[str, _Example]] = {}

    def learn(self, path: str, spec: MigSpec, template: Template) -> None:
        examples = self._examples.setdefault(self._boot_data(spec, template), {})
        examples[path] = _Example(spec.name, template, spec.node)

    def node(self, spec: MigSpec, template: Template) -> NodeSpec:
        """A fleet may give equal boot data different effects. Then the likeliest origin decides."""
        texts = f"{spec.description or ''} {template.document.get('description', '')}"
        words, properties = re.findall(r"[-\w]+", texts), template.document["properties"]

        def likeness(example: _Example) -> tuple[bool, int]:
            theirs = example.template.document["properties"].items()
            return example.name in words, sum(properties.get(k) == v for k, v in theirs)

        examples = self._examples.get(self._boot_data(spec, template))
        return max(examples.values(), key=likeness).node if examples else NodeSpec(joins=False)

    def _boot_data(self, spec: MigSpec, template: Template) -> _BootData:
        image = self._templates.image_of(template)
        metadata = template.metadata | spec.all_instances_metadata
        return image["selfLink"] if image else "", frozenset(metadata.items())
