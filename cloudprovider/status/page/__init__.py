"""The status page: one reply that holds its own style and script, drawn from the document alone.

Jinja escapes every value. Should one slip through, the policy lets nothing run or load but those
two, which it names by their hashes. It forbids `style` attributes too, so bars are drawn in SVG.
"""

import base64
import hashlib
from importlib import resources

import jinja2

from cloudprovider.planner.replacing.reasons import WORDS
from cloudprovider.runtime.words import counted, sentence
from cloudprovider.status.document import Document
from cloudprovider.status.page import content
from cloudprovider.status.page.content import cards_of, select, topics_of

_STYLE = resources.files(__name__).joinpath("page.css").read_text("utf-8")
_SCRIPT = resources.files(__name__).joinpath("refresh.js").read_text("utf-8")


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


POLICY = (
    f"default-src 'none'; style-src {_source(_STYLE)}; script-src {_source(_SCRIPT)}; "
    "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(
    ago=content.ago,
    capital=content.capital,
    counted=counted,
    dollars=content.dollars,
    duration=content.duration,
    names_by_state=content.names_by_state,
    number=content.number,
    pairs=content.pairs,
    percent=content.percent,
    sentence=sentence,
    sizes=content.sizes,
)


def render(document: Document, search: str = "", number: int = 1) -> bytes:
    selection = select(document, search, number)
    shown = {each.path for each in selection.matches}
    others = (each for each in document.groups if each.path not in shown)
    html = _templates.get_template("page.html").render(
        document=document,
        selection=selection,
        topics=topics_of(document, selection.matches),
        cards_of=cards_of,
        troubled_elsewhere=sum(bool(cards_of(each, document.time)) for each in others),
        successors=content.successors(document.groups),
        short_names=content.short_names(document.groups),
        reasons=WORDS,
        style=_STYLE,
        script=_SCRIPT,
    )
    return html.encode(errors="replace")
