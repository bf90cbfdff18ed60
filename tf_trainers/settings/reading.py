"""From a YAML or JSON file to dicts, lists and scalars."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from tf_trainers.errors import ConfigError
from tf_trainers.settings.places import Key, key_at, warn_at
from tf_trainers.settings.plain import Data

MAX_BYTES = 1_000_000
MAX_DEPTH = 30
MAX_VALUES = 100_000  # With aliases expanded, which can make a small file a huge one.

# YAML 1.1 would read 064 as octal, 1:30 in base 60, the version 1.10 as 1.1, and the name No as false.
# These stay text until the setting's type says what they mean.
_STAYS_TEXT = re.compile(r"[-+]?0[\d_]+|.*:.*|\d+\.\d+0|yes|no|on|off", re.IGNORECASE)
_NO_BREAK_SPACE = rb"^(?: *|[^#:\n]*:)\xc2\xa0"  # Where YAML needs a real one: before a key, or after its colon.


def read_config(path: Path) -> Data:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {Path(path).absolute()}: {error.strerror}. Check the path.") from None
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a config. Is it the right file?")
    if line := _line_of(_NO_BREAK_SPACE, content):
        raise ConfigError(f"{path}, line {line}: a no-break space, as pasted from a web page. Retype the spaces there.")
    try:
        # JSON is nearly YAML, but may be indented with tabs.
        data = _parse_json(content, path) if Path(path).suffix.lower() == ".json" else _YamlReader(content, path).read()
    except (UnicodeDecodeError, yaml.reader.ReaderError) as error:
        raise ConfigError(f"{path} is not UTF-8 text ({error.reason}). Save it with the UTF-8 encoding.") from None
    except yaml.MarkedYAMLError as error:
        raise ConfigError(_explain(error, content, path)) from None
    if data is None:
        raise ConfigError(f"{path} is empty. Add a behaviors: section, or leave the file out to train on defaults.")
    if not isinstance(data, dict):
        raise ConfigError(f"{path} must hold lines of the form `key: value`, with a space after the colon.")
    return data


def _parse_json(content: bytes, path: Path) -> Any:
    try:
        return json.loads(
            content, object_pairs_hook=lambda pairs: _unique([(key_at(k, str(path)), v) for k, v in pairs])
        )
    except json.JSONDecodeError as error:
        raise ConfigError(f"{path}, line {error.lineno}: not valid JSON: {error.msg} (column {error.colno}).") from None
    except UnicodeDecodeError:
        raise
    except RecursionError, ValueError:
        raise ConfigError(f"{path} is nested too deeply, or holds too long a number, for a config.") from None


def _unique(pairs: list[tuple[Key, Any]]) -> Data:
    """Of two equal keys the later wins, as it always did: Unity's own configs have such pairs."""
    found: dict[str, tuple[Key, Any]] = {}
    for key, value in pairs:
        if key in found and found[key][1] != value:
            warn_at(key, f"{key} is given twice. This one counts; delete the other ({found[key][0].origin}).")
        found[key] = key, value
    return dict(found.values())


def _line_of(pattern: bytes, content: bytes) -> int | None:
    found = re.search(pattern, content, re.MULTILINE)
    return content.count(b"\n", 0, found.start()) + 1 if found else None


def _explain(error: yaml.MarkedYAMLError, content: bytes, path: Path) -> str:
    if line := _line_of(rb"^<{7} ", content):
        return f"{path}, line {line}: a git conflict marker. Keep one side of the conflict, and delete the markers."
    place = f"{path}, line {error.problem_mark.line + 1}" if error.problem_mark else path
    if r"'\t'" in str(error.problem):
        return f"{place}: a tab, which YAML does not allow here. Replace it with spaces."
    if "escape" in str(error.problem):
        return f"{place}: a backslash inside double quotes. Use single quotes or forward slashes."
    problem = " ".join(filter(None, (error.context, error.problem)))
    return f"{place}: not valid YAML: {problem}. Check the indentation, colons and quotes here and just above."


class _YamlReader(yaml.SafeLoader):
    """Builds plain data only, within the limits. Keys stay as written, so a behavior may be called `On` or `007`."""

    def __init__(self, content: bytes, path: Path) -> None:
        super().__init__(content)
        self._path = path
        self._depth = self._values = 0
        self._anchored: set[yaml.Node] = set()

    def read(self) -> Any:
        root = self.get_single_node()
        self._values = 0
        return root and self._build(root, 0)

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        self._depth += 1
        self._count(event.start_mark, self._depth)
        node = super().compose_node(parent, index)
        self._depth -= 1
        if node and event.anchor and not isinstance(event, yaml.AliasEvent):
            self._anchored.add(node)
        return node

    def _place(self, mark: Any) -> str:
        return f"{self._path}, line {mark.line + 1}"

    def _count(self, mark: Any, depth: int) -> None:
        self._values += 1
        if depth > MAX_DEPTH or self._values > MAX_VALUES:
            raise ConfigError(
                f"{self._place(mark)}: past the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values, aliases included."
            )

    def _build(self, node: yaml.Node, depth: int) -> Any:
        self._count(node.start_mark, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self._build(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._build_mapping(node, depth)
        if node.tag.endswith((":null", ":bool", ":int", ":float")) and not _STAYS_TEXT.fullmatch(node.value):
            try:
                return self.construct_object(node)
            except ValueError, LookupError, yaml.YAMLError:
                pass
        return node.value

    def _build_mapping(self, node: yaml.Node, depth: int) -> Data:
        inherited: Data = {}
        pairs = []
        for key_node, value_node in node.value:
            value = self._build(value_node, depth + 1)
            place = self._place(key_node.start_mark)
            if not isinstance(key_node, yaml.ScalarNode):
                raise ConfigError(f"{place}: a key must be plain text. Put it in quotes.")
            if key_node.value == "<<":
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise ConfigError(f"{place}: << must be followed by the alias of a section.")
                    inherited.update({key: item for key, item in source.items() if key not in inherited})
            else:
                key = key_at(key_node.value, place)
                key.holds_anchor = value_node in self._anchored
                pairs.append((key, value))
        own = _unique(pairs)
        return {key: item for key, item in inherited.items() if key not in own} | own
