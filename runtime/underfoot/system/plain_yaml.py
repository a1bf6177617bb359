"""YAML from other tools, with every value as text."""

from typing import Any

import yaml

MAX_DEPTH = 20


class _Plain(yaml.BaseLoader):
    """It ignores tags, such as OpenCV's own. Aliases could take any memory, and deep nesting any time."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent) or self.depth > MAX_DEPTH:
            raise ValueError(f"it uses aliases, or is nested over {MAX_DEPTH} deep")
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def first_mapping(text: str) -> dict[str, Any]:
    """The first document that is a mapping, or else an empty one. It raises ValueError on text that is no YAML."""
    try:
        return next((document for document in yaml.load_all(text, _Plain) if isinstance(document, dict)), {})
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
