"""From an RDS file to the parts of the featR result in it."""

import bz2
import gzip
import lzma
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

LARGEST_INFLATED = 2**28  # bytes: the matrix of some 5,500 columns

_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_FIELDS = ("selected", "scores", "method", "task", "model", "details", "call")  # in featR's order


class TooLargeError(ValueError):
    pass


def read_fields(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields and the columns' `labels`; and the call's arguments, if they can be read."""
    import rdata

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # rdata warns of each R class that it does not know
        nodes, parsed = _parse(_inflated(path))
        arguments = _call_parts(nodes.pop("call")) if "call" in nodes else {}
        if "scores" in nodes:  # older rdata drops a vector's names
            nodes["labels"] = _tagged(nodes["scores"].attributes)["names"]
        # Files of version 2 do not say what their text is in.
        convert = rdata.conversion.SimpleConverter(
            default_encoding=parsed.extra.encoding or "utf-8"
        )
        return {k: convert.convert(replace(parsed, object=v)) for k, v in nodes.items()}, arguments


def _inflated(path: Path) -> bytes:
    # rdata would inflate the file too, but without a limit.
    with path.open("rb") as file:
        opener = _OPENERS.get(file.read(2), open)
    with opener(path, "rb") as file:
        content: bytes = file.read(LARGEST_INFLATED + 1)
    if len(content) > LARGEST_INFLATED:
        raise TooLargeError(
            f"{path} holds more than the {LARGEST_INFLATED >> 20} MiB that `read_r_result` reads. "
            "In R, set `result$call` and `result$details$corr_matrix` to NULL, and save again."
        )
    if content[:2] not in (b"X\n", b"A\n", b"A\r", b"B\n"):
        raise ValueError("no serialised R object")
    return content


def _parse(content: bytes) -> tuple[dict[str, Any], Any]:
    import rdata

    try:
        parsed = rdata.parser.parse_data(content, extension=".rds")
    except Exception:  # a function in the call can hold anything, and rdata does not know it all
        return _fields_before_the_call(content)
    if parsed.object.info.type.name != "VEC":
        return {}, parsed
    names = _tagged(parsed.object.attributes)["names"].value
    return dict(zip(map(_text, names), parsed.object.value, strict=True)), parsed


def _fields_before_the_call(content: bytes) -> tuple[dict[str, Any], Any]:
    from rdata.parser import DEFAULT_ALTREP_MAP, RData
    from rdata.parser._xdr import ParserXDR

    parser = ParserXDR(
        memoryview(content)[2:], expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP
    )
    versions = parser.parse_versions()
    extra, _, n_fields = parser.parse_extra_info(versions), parser.parse_int(), parser.parse_int()
    if n_fields != len(_FIELDS):
        raise ValueError("not a list of featR's fields")
    references: list[Any] = []
    nodes = {name: parser.parse_R_object(references) for name in _FIELDS[:-1]}
    return nodes, RData(versions, extra, nodes["details"])


def _tagged(node: Any) -> dict[str, Any]:
    """The named items of one of R's pair lists."""
    items = {}
    while node is not None and node.info.type.name == "LIST":
        if node.tag is not None:
            items[_symbol(node.tag)] = node.value[0]
        node = node.value[1]
    return items


def _call_parts(call: Any) -> dict[str, Any]:
    """From the parser's tree, since rdata's converter drops the arguments' names."""
    arguments = _tagged(call.value[1]) if call.info.type.name == "LANG" else {}
    return {name: _literal(node) for name, node in arguments.items()}


def _text(node: Any) -> str:
    return str(node.value.decode(errors="replace"))


def _symbol(node: Any) -> str:
    return _text((node.referenced_object or node).value)


def _literal(node: Any) -> float | str:
    """A number, or R's way of writing a short argument."""
    kind = (node.referenced_object or node).info.type.name
    if kind == "SYM":
        return _symbol(node)
    if kind not in ("REAL", "INT", "LGL", "STR") or len(node.value) != 1:
        return "NULL" if kind == "NILVALUE" else "..."
    if kind == "STR":
        return "NA" if node.value[0].value is None else f'"{_text(node.value[0])}"'
    (value,) = node.value.tolist()
    if value is None or value != value:
        return "NA"
    return str(value).upper() if kind == "LGL" else float(value)
