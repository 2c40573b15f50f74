"""ICU's plural and select messages: each is a word of its sentence, and each branch a text."""

from dataclasses import replace

from edward_runtime.errors import EdwardError
from edward_runtime.text.nodes import COUNT, KEPT, Kind, Node
from edward_runtime.text.patterns import Pattern

MAX_MESSAGE_DEPTH = 8

_START, _TOKEN = Pattern("message_start"), Pattern("message_token")
_TO_QUOTE = {
    False: Pattern("message_quoting", {"SYNTAX": "[{}]"}),
    True: Pattern("message_quoting", {"SYNTAX": r"[{}\#]"}),
}


def has_message(text: str) -> bool:
    return bool(_START.re.search(text))


def with_messages(nodes: list[Node]) -> list[Node] | None:
    """With ICU's syntax taken out of the text. None if there is no message, or one is broken."""
    return _read(nodes, False, 0) if _holds_message(nodes) else None


def quote_syntax(text: str, cells: list[str], is_plural: bool) -> None:
    """Change what each character of a translation is written as, so that none is syntax."""
    for match in _TO_QUOTE[is_plural].re.finditer(text):
        cells[match.start()] = "'" + cells[match.start()]
        if match["syntax"]:
            cells[match.end() - 1] += "'"


def _holds_message(nodes: list[Node]) -> bool:
    return any(has_message(node.text) or _holds_message(node.children) for node in nodes)


def _read(nodes: list[Node], is_plural: bool, depth: int) -> list[Node] | None:
    branches = [Node(Kind.POINT, 0, 0, is_plural=is_plural)]
    for node in nodes:
        if node.kind == Kind.TEXT:
            if not _read_text(node, branches, depth):
                return None
            continue
        is_plural = branches[-1].is_plural
        if (children := _read(node.children, is_plural, depth + len(branches) - 1)) is None:
            return None
        branches[-1].children.append(replace(node, children=children, is_plural=is_plural))
    return branches[0].children if len(branches) == 1 else None


def _read_text(node: Node, branches: list[Node], depth: int) -> bool:
    """`branches` are those that are open. Each belongs to the last child of the one before."""
    at = 0
    for token in _TOKEN.re.finditer(node.text):
        branch, is_count = branches[-1], token[0] == "#"
        if token[0] == "''" or (is_count and not branch.is_plural):
            continue
        branch.children.append(node.part(at, token.start()))
        start, end, at = node.places[token.start()], node.places[token.end()], token.end()
        if token["stray"] and len(branches) > 1:
            return False
        if not (token["next"] or token["end"]) or len(branches) == 1:
            branch.children.append(Node(Kind.WORD, start, end, COUNT if is_count else KEPT))
            if not token["start"]:
                continue
        else:
            branches.pop()
        message = branches[-1].children[-1]
        message.end = end
        if not token["end"]:
            if depth + len(branches) > MAX_MESSAGE_DEPTH:
                raise EdwardError(
                    f"plural or select messages are nested more than {MAX_MESSAGE_DEPTH} deep.\n"
                    "Split the message."
                )
            is_plural = branch.is_plural or bool(token["plural"])
            branches.append(Node(Kind.POINT, end, end, is_plural=is_plural))
            message.children.append(branches[-1])
    branches[-1].children.append(node.part(at, len(node.text)))
    return True
