"""Parses a script with tree-sitter-bash, into the few shapes that the interpreter tells apart.

That grammar is made for editors, and misreads some ordinary scripts without reporting an error.
So it is trusted only with where commands, words and here-documents begin and end:

- It splits some words in two, and misses expansions in here-documents. Both are kept as text.
- It binds a redirection to a whole list or pipeline. Lists are flattened, which undoes that.
- It may run a pipeline on into the next line, or end a here-document at a line that only starts
  like its delimiter. Its copy of the text is then changed at that place, and parsed again.
"""

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from cloudprovider.kubelet.containers.contents import STEP, Contents
from cloudprovider.kubelet.containers.shell.statements import (
    Assignment,
    Block,
    Chain,
    Function,
    Item,
    Loop,
    Redirect,
    Simple,
    Unparsed,
)
from cloudprovider.kubelet.entries import UNKNOWN

_LANGUAGE = Language(tree_sitter_bash.language())
_CHUNK = 256
_MOST_PROGRESS_REPORTS = 10_000  # Real scripts take about four a kB.

_OPERATORS = {"|": "|", "|&": "|", "&&": "&&", "||": "||"}
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_SUBSTITUTIONS = ("command_substitution", "process_substitution", "arithmetic_expansion")
_SIMPLE = ("command", "declaration_command", "unset_command", "variable_assignments")
_DELIMITER_AND_OPERATOR = re.compile(r"(<<-?[ \t]*+\w++)(?=[>|&])")


def parse(contents: Contents, text: str) -> list[Chain]:
    """Raises TooComplexError or RecursionError."""
    text = _DELIMITER_AND_OPERATOR.sub(r"\1 ", text) + "\n"
    # One byte for each character, so that offsets agree. No name or operator is outside ASCII.
    source = bytearray(re.sub(r"[^\t\n -~]", "_", text), "ascii")
    while True:
        reader = _Reader(contents, text)
        script = reader.statements([_tree(contents, bytes(source))])
        repairs = {at: byte for at, byte in reader.repairs.items() if source[at] != byte}
        if not repairs:
            return script
        for at, byte in repairs.items():
            source[at] = byte


def _tree(contents: Contents, source: bytes) -> Node:
    """Recovering from errors can take quadratic time, so both reading and parsing are counted."""
    # After many pipes or backquotes, one error takes quadratic time and memory in a step that
    # cannot be stopped: 20,000 take gigabytes. This allows for about 1,000.
    contents.spend(6 * (source.replace(b"||", b"").count(b"|") + source.count(b"`")) ** 2)
    reads, reports = 0, 0
    most_reads = 1000 + 20 * len(source) // _CHUNK

    def read(offset: int, point: object) -> bytes:
        nonlocal reads
        reads += 1
        return source[offset : offset + _CHUNK] if reads < most_reads else b""

    def should_stop(offset: int, has_error: bool) -> bool:
        nonlocal reports
        reports += 10 if has_error else 1
        return reports > _MOST_PROGRESS_REPORTS

    try:
        tree = Parser(_LANGUAGE).parse(read, progress_callback=should_stop)
    except ValueError:
        tree = None
    contents.spend(len(source) + 5 * STEP * reports)
    if tree is None or reads >= most_reads:
        contents.give_up()
    return tree.root_node


class _Reader:
    def __init__(self, contents: Contents, text: str) -> None:
        self.repairs: dict[int, int] = {}
        """By offset, the byte that would keep the parser from a mistake."""
        self._contents = contents
        self._text = text
        self._line_ends = [match.start() for match in re.finditer("\n", text)]

    def statements(self, nodes: Iterable[Node]) -> list[Chain]:
        named = (node for node in nodes if node.is_named and node.type != "comment")
        return [chain for node in named if (chain := self._chain(node, ""))]

    def _chain(self, node: Node, operator: str) -> Chain:
        self._contents.spend(STEP)
        if node.type not in ("list", "pipeline", "redirected_statement"):
            return [(operator, self._item(node))]
        chain: Chain = []
        self._check_one_line([c for c in node.children if node.type == "redirected_statement"])
        for child in node.children:
            if child.type in _OPERATORS:
                operator = _OPERATORS[child.type]
            elif child.type in _REDIRECTS:
                chain = chain or [(operator, Simple(self._line(child)))]
                chain += self._redirect(child, chain[-1][1])
            elif child.is_named and child.type != "comment":
                chain += self._chain(child, operator)
        return chain

    def _item(self, node: Node) -> Item:
        line, kind = self._line(node), node.type
        if kind in _SIMPLE or kind == "variable_assignment":
            return self._simple(node)
        if kind in ("program", "compound_statement", "do_group", "subshell", "negated_command"):
            is_sum = node.child_count and node.children[0].type == "(("
            body = [] if is_sum else self.statements(node.children)
            return Block(line, body, is_subshell=kind == "subshell")
        if kind == "function_definition":
            name, body_node = node.child_by_field_name("name"), node.child_by_field_name("body")
            return Function(line, self._raw(name), self.statements(filter(None, [body_node])))
        if kind in ("if_statement", "elif_clause", "else_clause", "case_statement", "case_item"):
            return self._branches(node)
        if kind in ("while_statement", "for_statement", "c_style_for_statement"):
            return self._loop(node)
        return Block(line, []) if kind == "test_command" else Unparsed(line, self._raw(node))

    def _branches(self, node: Node) -> Block:
        head = node.children_by_field_name("condition")
        skipped = {each.id for each in (*head, *node.children_by_field_name("value"))}
        rest = self.statements(child for child in node.children if child.id not in skipped)
        return Block(self._line(node), self.statements(head), branch=rest)

    def _loop(self, node: Node) -> Loop:
        body = node.child_by_field_name("body")
        is_while = node.type == "while_statement"
        head = node.children_by_field_name("condition") if is_while else []
        condition = f"{self._raw(node.children[0])} {self._raw(head[0] if head else None)}"
        ways_out = set(re.findall(r"\b(?:break|return)\b", self._raw(body)))
        return Loop(
            self._line(node),
            head=self.statements(head),
            body=self.statements(filter(None, [body])),
            variable=self._raw(node.child_by_field_name("variable")),
            values=self._words(node.children_by_field_name("value")),
            is_retry=bool(ways_out) and condition in ("for ", "while true", "while :"),
            has_return="return" in ways_out,
        )

    def _simple(self, node: Node) -> Item:
        children = [node] if node.type == "variable_assignment" else node.children
        self._check_one_line(children)
        if any(child.is_error for child in children):
            return Unparsed(self._line(node), self._raw(node))
        command = Simple(self._line(node))
        for run in self._adjacent(child for child in children if child.type not in _REDIRECTS):
            if run[0].type == "variable_assignment":
                command.assignments.append(self._assignment(run))
            else:
                command.words.append(self._word(run))
        for child in children:
            if child.type in _REDIRECTS:
                self._redirect(child, command)
        return command

    def _assignment(self, run: list[Node]) -> Assignment:
        name, _, value = self._word(run).partition("=")
        array = run[0].child_by_field_name("value")
        items = self._words(array.children[1:-1]) if array and array.type == "array" else None
        return Assignment(name.rstrip("+"), value if items is None else items, name.endswith("+"))

    def _redirect(self, node: Node, item: Item) -> Chain:
        """Add it to the item. The grammar puts the rest of a here-document's line inside it."""
        self._contents.spend(STEP)
        operator = next((child.type for child in node.children if not child.is_named), "")
        rest: Chain = []
        if node.type == "heredoc_redirect":
            item.redirects.append(self._here_document(node, operator))
            words = self._words(node.children_by_field_name("argument"))
            for child in node.children:
                if child.type in _REDIRECTS:
                    rest += self._redirect(child, item)
                elif child.type == "pipeline":
                    rest += self._chain(child, "|")
            if right := node.child_by_field_name("right"):
                rest += self._chain(right, self._raw(node.child_by_field_name("operator")))
        else:
            targets = [c for c in node.named_children if c.type != "file_descriptor"]
            self._check_one_line(targets)
            target, *words = self._words(targets) or [""]
            if self._raw(node.child_by_field_name("descriptor")) in ("", "0", "1"):
                item.redirects.append(Redirect(operator, target))
        if isinstance(item, Simple):
            item.words += words
        return rest

    def _here_document(self, node: Node, operator: str) -> Redirect:
        parts = {child.type: child for child in node.children}
        start, body, end = (parts.get(f"heredoc_{name}") for name in ("start", "body", "end"))
        if not (start and body and end):
            return Redirect("<<", UNKNOWN)
        first, last = (self._text.rfind("\n", 0, each.start_byte) + 1 for each in (body, end))
        written = self._raw(start)
        delimiter = re.sub(r"""["'\\]""", "", written)
        line = self._text[last : self._text.find("\n", last)]
        if end.end_byte > end.start_byte and line.lstrip("\t" * (operator == "<<-")) != delimiter:
            self.repairs[end.start_byte] = ord("?")
        text = self._contents.take(self._text[first:last])
        text = re.sub(r"(?m)^\t+", "", text) if operator == "<<-" else text
        return Redirect("<<", text, is_quoted=written != delimiter)

    def _check_one_line(self, nodes: list[Node]) -> None:
        nodes = [node for node in nodes if node.type != "comment"]
        for before, after in itertools.pairwise(nodes):
            gap = self._text[before.end_byte : after.start_byte]
            if "\n" in gap.replace("\\\n", "") or "#" in gap:
                self.repairs[before.end_byte] = ord(";")

    def _words(self, nodes: Iterable[Node]) -> list[str]:
        return [self._word(run) for run in self._adjacent(nodes)]

    def _adjacent(self, nodes: Iterable[Node]) -> list[list[Node]]:
        """The nodes that make up each word."""
        runs: list[list[Node]] = []
        for node in (node for node in nodes if node.type != "comment"):
            if runs and self._text[runs[-1][-1].end_byte : node.start_byte] in ("", "\\\n"):
                runs[-1].append(node)
            else:
                runs.append([node])
        return runs

    def _word(self, run: list[Node]) -> str:
        """Its text, with the output of any command in it unknown."""
        parts, position = [], run[0].start_byte
        for inner in self._substitutions(run):
            before = self._text[position : inner.start_byte]
            # Inside quotes, the grammar counts the blanks before a substitution as part of it.
            blanks = re.match(r"\s*", self._raw(inner))
            parts += [before, blanks[0] if blanks else "", UNKNOWN]
            position = inner.end_byte
        return "".join(parts) + self._text[position : run[-1].end_byte]

    def _substitutions(self, nodes: list[Node]) -> Iterator[Node]:
        for node in nodes:
            self._contents.spend(STEP // 4)
            if node.type in _SUBSTITUTIONS:
                yield node
            else:
                yield from self._substitutions(node.children)

    def _raw(self, node: Node | None) -> str:
        text = self._text[node.start_byte : node.end_byte] if node else ""
        self._contents.spend(len(text) // 10)
        return text

    def _line(self, node: Node) -> int:
        return bisect.bisect_left(self._line_ends, node.start_byte) + 1
