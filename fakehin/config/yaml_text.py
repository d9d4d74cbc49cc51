"""Reading settings from YAML. A recursive or huge document is refused, as is a key that is given twice."""

import re
from typing import Any

import yaml

from fakehin.charsets import whole_characters
from fakehin.errors import UserError, clipped

MAX_DEPTH, MAX_VALUES, MAX_CHARACTERS = 32, 100_000, 1_000_000
_PASTED_SPACE = re.compile("(?m)^[ \u00a0]+|(?<=[:-])\u00a0")
"""YAML copied from a web page has non-breaking spaces, which the parser does not count as whitespace."""


def parse_yaml(text: str, source: str, fix: str = "") -> Any:
    """`source` is what messages call the text, and `fix` is what to try if it is not YAML."""
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"{source} has over {MAX_CHARACTERS:,} characters, which is too long for settings.")
    try:
        loader = yaml.SafeLoader(_PASTED_SPACE.sub(lambda found: " " * len(found[0]), text))
        root = loader.get_single_node()
        if root is None:
            return None
        _check(root, source)
        return loader.construct_document(root)
    except RecursionError:
        raise too_deep(source) from None
    # The others come from values that YAML takes for dates or numbers, such as 2024-13-45.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, ArithmeticError) as error:
        problem = clipped(str(error).replace('in "<unicode string>", ', "in "), 600)
        raise UserError(f"{source} is not valid YAML. {fix or problem}") from None


def too_deep(source: str) -> UserError:
    return UserError(
        f"{source} is nested over {MAX_DEPTH} levels deep, or has an alias inside its own anchor."
    )


def _check(root: yaml.Node, source: str) -> None:
    """Check the document with its aliases expanded, before any value is built from it."""
    waiting, seen = [(root, 1)], 0
    while waiting:
        node, depth = waiting.pop()
        if (seen := seen + 1) + len(waiting) > MAX_VALUES:
            raise UserError(f"{source} expands to over {MAX_VALUES:,} values, too many for settings.")
        if depth > MAX_DEPTH:
            raise too_deep(source)
        if isinstance(node, yaml.MappingNode):
            _check_keys([key for key, _ in node.value], source)
            waiting += [(inner, depth + 1) for pair in node.value for inner in pair]
        elif isinstance(node, yaml.SequenceNode):
            waiting += [(inner, depth + 1) for inner in node.value]
        else:  # JSON, which is YAML too, escapes an emoji as two halves
            paired = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
            node.value = whole_characters(paired)


def _check_keys(keys: list[yaml.Node], source: str) -> None:
    lines: dict[str, int] = {}
    for key in keys:
        if isinstance(key, yaml.ScalarNode) and key.value != "<<":
            line = key.start_mark.line + 1
            if key.value in lines:
                raise UserError(
                    f"{source}, line {line}: {clipped(key.value, 60)!r} is set again, "
                    f"after line {lines[key.value]}. Keep one, or join the two."
                )
            lines[key.value] = line
