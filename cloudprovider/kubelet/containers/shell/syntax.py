"""Parses a script with tree-sitter-bash, into the few shapes that the interpreter tells apart.

That grammar is made for editors, and misreads some ordinary scripts without reporting an error.
So it is trusted only with where commands, words and here-documents begin and end:

- It splits some words in two, and misses expansions in here-documents. Both are kept as text.
- It binds a redirection to a whole list or pipeline. Lists are flattened, which undoes that.
- It may run a pipeline or a redirected assignment on into the next line, or end a here-document at
  a line that only starts like its delimiter. Its copy of the text is then changed at that place,
  and parsed again.
"""

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from cloudprovider.kubelet.containers.contents import STEP, Contents, TooComplexError
from cloudprovider.kubelet.containers.shell.statements import (
    Assignment,
    Block,
    Chain,
    Function,
    Item,
    Loop,
    Redirect,
    Simple,
    Test,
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
_CLAUSES = ("elif_clause", "else_clause")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*+\+?=")
_DISCARDS = re.compile(r"(?:[0-9&]?>>?[ \t]*+(?:/dev/null|&[0-9])[ \t]*+)++(?=[\n;&|)#])")
_LAST_REDIRECT = re.compile(r" [0-9&]?>>?[ \t]*+[^\s;&|()<>]++[ \t]*+[\n;)#]")
_LOOPS = ("while_statement", "for_statement", "c_style_for_statement")
_COUNTING = re.compile(r"(?:\$\(|`)seq |\{[0-9]+\.\.[0-9]+\}")
_TEMPORARY_FILE = re.compile(r"\s*(?:\$\(|`)mktemp\b[-\w ./]*[)`]")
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
        raise TooComplexError
    return tree.root_node


class _Reader:
    def __init__(self, contents: Contents, text: str) -> None:
        self.repairs: dict[int, int] = {}
        """By offset, the byte that would keep the parser from a mistake."""
        self._contents = contents
        self._text = text
        self._line_ends = [match.start() for match in re.finditer("\n", text)]

    def statements(self, nodes: Iterable[Node]) -> list[Chain]:
        script: list[Chain] = []
        for node in nodes:
            if node.type == "&" and script:
                script[-1] = [("", Block(self._line(node), [script[-1]], is_subshell=True))]
            elif node.is_named and node.type != "comment" and (chain := self._chain(node, "")):
                script.append(chain)
        return script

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
            if node.child_count and node.children[0].type == "((":
                return Block(line, [], expressions=[self._raw(node)])
            return Block(line, self.statements(node.children), is_subshell=kind == "subshell")
        if kind == "function_definition":
            name, body_node = node.child_by_field_name("name"), node.child_by_field_name("body")
            body = self.statements(filter(None, [body_node]))
            for child in node.children:
                if child.type in _REDIRECTS and body:
                    body[0] += self._redirect(child, body[0][-1][1])
            return Function(line, self._raw(name), body)
        if kind == "if_statement":
            return self._if(node, [child for child in node.children if child.type in _CLAUSES])
        if kind in ("case_statement", "case_item"):
            return self._case(node)
        if kind in _LOOPS and node.children[0].type != "select":
            return self._loop(node)
        if kind == "test_command":
            return self._test(node)
        return Unparsed(line, self._raw(node))

    def _test(self, node: Node) -> Item:
        bracket = node.children[0].type
        is_plain = bracket in ("[", "[[") and not node.has_error
        words = self._words(self._operands(node.children[1:-1])) if is_plain else [UNKNOWN]
        return self._with_effects(Test(self._line(node), words, bracket == "[["), node.children)

    def _operands(self, nodes: list[Node]) -> Iterator[Node]:
        """With the operators, in order. The grammar's precedence is not the shell's."""
        for node in nodes:
            self._contents.spend(STEP // 4)
            is_nested = node.type.endswith("_expression")
            yield from self._operands(node.children) if is_nested else [node]

    def _if(self, node: Node, clauses: list[Node]) -> Item:
        """`node` is the `if` or an `elif`, and `clauses` are those after it."""
        children = [child for child in node.children if child.type not in _CLAUSES]
        then = next((n for n, child in enumerate(children) if child.type == "then"), 0)
        otherwise: list[Chain] = []
        if clauses and clauses[0].type == "elif_clause":
            otherwise = [[("", self._if(clauses[0], clauses[1:]))]]
        elif clauses:
            otherwise = self.statements(clauses[0].children)
        arms = [self.statements(children[then:]), otherwise]
        return Block(self._line(node), self.statements(children[:then]), arms)

    def _case(self, node: Node) -> Item:
        """Any of its arms may run, since one can fall through to the next."""
        words = node.children_by_field_name("value")
        skipped = {each.id for each in words}
        rest = self.statements(child for child in node.children if child.id not in skipped)
        line = self._line(node)
        block = Block(line, [], [rest, []]) if node.type == "case_item" else Block(line, rest)
        return self._with_effects(block, words)

    def _loop(self, node: Node) -> Item:
        body, keyword = node.child_by_field_name("body"), self._raw(node.children[0])
        values = node.children_by_field_name("value")
        is_while, is_counted = node.type == "while_statement", node.type.startswith("c_style")
        end = body.start_byte if body else node.end_byte
        head = [child for child in node.children if child.end_byte <= end]
        condition = self._text[node.children[0].end_byte : end]
        is_endless = keyword == "while" and condition.strip(" \t\n;") in ("true", ":")
        has_list = any(child.type == "in" for child in head)
        loop = Loop(
            self._line(node),
            head=self.statements(head) if is_while else [],
            body=self.statements(filter(None, [body])),
            variable=self._raw(node.child_by_field_name("variable")),
            values=self._words(values),
            is_retry=(is_endless or keyword == "for")
            and bool(re.search(r"\b(?:break|return)\b", self._raw(body))),
            is_entered=is_endless
            or is_counted
            or any(_COUNTING.match(self._raw(v)) for v in values),
        )
        if is_counted:
            loop.head = [[("", Block(loop.line, [], expressions=[condition]))]]
        elif loop.variable and not has_list:
            loop.values = ['"$@"']
        return self._with_effects(loop, values, is_expanded=True)

    def _simple(self, node: Node) -> Item:
        children = [node] if node.type == "variable_assignment" else node.children
        first = next((child for child in children if child.type != "variable_assignment"), node)
        is_redirected = first.type == "file_redirect" and first != children[0]
        if is_redirected and self._repair_assignment(first.start_byte):
            return Unparsed(self._line(node), "")
        self._check_one_line(children)
        if any(child.is_error or (child is first and child.has_error) for child in children):
            return Unparsed(self._line(node), self._raw(node))
        command = Simple(self._line(node))
        for run in self._adjacent(child for child in children if child.type not in _REDIRECTS):
            # After a continued line, the grammar may take an assignment for a word.
            is_leading = not command.words and _ASSIGNMENT.match(self._text, run[0].start_byte)
            if run[0].type != "variable_assignment" and not is_leading:
                command.words.append(self._word(run))
            elif node.type == "declaration_command":
                command.declared.append(self._assignment(run))
            else:
                command.assignments.append(self._assignment(run))
            self._with_effects(command, run, is_expanded=True)
        for child in children:
            if child.type in _REDIRECTS:
                self._redirect(child, command)
        return command

    def _repair_assignment(self, start: int) -> bool:
        """The grammar wants a command after an assignment's redirection, which begins here."""
        if match := _DISCARDS.match(self._text, start):
            self.repairs.update(dict.fromkeys(range(*match.span()), ord(" ")))
        elif match := _LAST_REDIRECT.match(self._text, start - 1):
            self.repairs[start - 1] = ord(";")
        return bool(match)

    def _assignment(self, run: list[Node]) -> Assignment:
        name, _, value = self._word(run).partition("=")
        array = run[0].child_by_field_name("value")
        items = self._words(array.children[1:-1]) if array and array.type == "array" else None
        return Assignment(name.rstrip("+"), value if items is None else items, name.endswith("+"))

    def _redirect(self, node: Node, item: Item) -> Chain:
        """Add it to the item. The grammar puts the rest of a here-document's line inside it."""
        self._contents.spend(STEP)
        operator = next((child.type for child in node.children if not child.is_named), "")
        descriptor = self._raw(node.child_by_field_name("descriptor"))
        rest: Chain = []
        if node.type == "heredoc_redirect":
            item.redirects.append(
                replace(self._here_document(node, operator), descriptor=descriptor)
            )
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
            self._with_effects(item, targets, is_expanded=True)
            item.redirects.append(Redirect(operator, target, descriptor=descriptor))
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
        """Its text, with a mark for each command in it."""
        parts, position = [], run[0].start_byte
        for inner in self._substitutions(run):
            before = self._text[position : inner.start_byte]
            # Inside quotes, the grammar counts the blanks before a substitution as part of it.
            blanks = re.match(r"\s*", self._raw(inner))
            # A temporary file needs a name of its own to be found again. No label can hold this.
            is_file = _TEMPORARY_FILE.fullmatch(self._raw(inner))
            output = self._mark(inner) if inner.type == "command_substitution" else UNKNOWN
            output = f"/tmp/@{len(self._text)}@{inner.start_byte}" if is_file else output
            parts += [before, blanks[0] if blanks else "", output]
            position = inner.end_byte
        return "".join(parts) + self._text[position : run[-1].end_byte]

    def _mark(self, substitution: Node) -> str:
        return f"$(#{substitution.start_byte})"

    def _with_effects(self, item: Item, nodes: list[Node], *, is_expanded: bool = False) -> Item:
        """Give the item what its words do besides being words."""
        for inner in self._substitutions(nodes):
            if inner.type == "arithmetic_expansion":
                item.expressions.append(self._raw(inner))
            else:
                item.substitutions[self._mark(inner)] = self.statements(inner.children)
        if not is_expanded:
            text = " ".join(map(self._raw, nodes))
            item.expressions += re.findall(r"\$\{[^}]*+", text)
        return item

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
