"""YAML as people type it, within limits."""

import re
from pathlib import Path
from typing import Any

import yaml

from srgan.errors import SrganError, first_line

MAX_BYTES, MAX_VALUES, MAX_DEPTH = 100_000, 20_000, 30
# Their values are text, however much they look like a number, a date or `no`.
_TEXT_KEYS = re.compile(
    r"name|extends|model|upscaler|synthetic|votes|\w*root\w*|pretrain_\w+|resume_state|\w+_file"
)
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, value in node.value:
            if (name := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{name} appears twice", key.start_mark)
            seen.add(name)
            _keep_as_text(name, value)
        return super().construct_mapping(node, deep)

    def construct_whole_number(self, node: yaml.ScalarNode) -> int:
        """YAML 1.1 reads 010 as eight."""
        return int(node.value) if node.value.isdecimal() else self.construct_yaml_int(node)


_Loader.add_constructor(f"{_TAG}int", _Loader.construct_whole_number)
# It also reads 1e-4 as text, for want of a point.
_Loader.add_implicit_resolver(
    f"{_TAG}float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def _keep_as_text(key: str, node: yaml.Node) -> None:
    if _TEXT_KEYS.fullmatch(key):
        for each in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            if each.tag.removeprefix(_TAG) in ("int", "float", "bool", "timestamp"):
                each.tag = f"{_TAG}str"


def read_yaml(path: Path) -> Any:
    if path.stat().st_size > MAX_BYTES:
        raise SrganError(f"{path}: over the limit of {MAX_BYTES // 1000} kB for an options file.")
    data = path.read_bytes()
    if re.search(rb'"netG"\s*:', data):  # Its JSON has comments, which YAML trips over.
        return {"netG": None}
    return parse_yaml(data, str(path))


def parse_yaml(text: str | bytes, origin: str, key: str = "") -> Any:
    """`key` is the one whose value this is, if it is not a whole file."""
    try:
        loader = _Loader(text)
        if (node := loader.get_single_node()) is None:
            return None
        _check_size(node, origin)
        _keep_as_text(key, node)
        return loader.construct_document(node)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SrganError(f"{origin}{line}: {error.problem}. Correct the YAML there.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise SrganError(
            f"{origin}: not YAML in UTF-8 ({first_line(error)}). Save it so."
        ) from None
    except RecursionError:
        raise _too_large(origin) from None


def _check_size(root: yaml.Node, origin: str) -> None:
    """Aliases can multiply, or hold themselves, so count the values as they would unfold."""
    waiting, count = [(root, 0)], 1
    while waiting:
        node, depth = waiting.pop()
        if isinstance(node, yaml.ScalarNode):
            continue
        is_mapping = isinstance(node, yaml.MappingNode)
        children = [each for pair in node.value for each in pair] if is_mapping else node.value
        if depth > MAX_DEPTH or (count := count + len(children)) > MAX_VALUES:
            raise _too_large(origin)
        waiting += [(child, depth + 1) for child in children]


def _too_large(origin: str) -> SrganError:
    return SrganError(
        f"{origin}: over the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels, once its aliases"
        " are followed. Remove those that repeat or hold themselves."
    )
