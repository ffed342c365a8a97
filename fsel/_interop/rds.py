"""Parsing the RDS file of a featR result, with the rdata package.

A "node" here is an R object in the tree that rdata's parser builds. Its type has R's internal
name: "VEC" for a list, "LIST" for a pair list, "LANG" for a call, and "SYM" for a symbol.
"""

import bz2
import gzip
import lzma
import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from rdata.parser import RData, RObject

LARGEST_INFLATED = 2**28  # bytes: the matrix of some 5,500 columns

# By the first two bytes of a compressed file.
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZ": bz2.open,
    b"\xfd7": lzma.open,
}
_ZSTD_MARK = b"\x28\xb5\x2f\xfd"
# The first two bytes of a serialised R object: XDR, ASCII with either line ending, or binary.
_FORMAT_MARKS = (b"X\n", b"A\n", b"A\r", b"B\n")
_FIELDS = ("selected", "scores", "method", "task", "model", "details", "call")  # in featR's order

Arguments: TypeAlias = dict[str, float | str]  # of an R call: each is a number, or R code
Nodes: TypeAlias = dict[str, "RObject"]


class RefusedFileError(ValueError):
    """The file may be sound, but has to be saved in another way. The message says how."""


def read_fields_and_arguments(path: Path) -> tuple[dict[str, Any], Arguments]:
    """Return the result's fields as Python objects, and the arguments of its call.

    The fields leave out the call, and add the columns' names as "labels". The arguments are
    empty if the call cannot be read.
    """
    import rdata

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # rdata warns of each R class that it does not know
        nodes, parsed = _parse(_inflated(path))
        arguments = _call_arguments(nodes.pop("call")) if "call" in nodes else {}
        if "scores" in nodes:  # older rdata drops a vector's names
            nodes["labels"] = _named_items(nodes["scores"].attributes)["names"]

        encoding = parsed.extra.encoding
        if not encoding:  # files of version 2 do not state theirs
            encoding = "utf-8"
        converter = rdata.conversion.SimpleConverter(default_encoding=encoding)
        fields = {
            name: converter.convert(replace(parsed, object=node)) for name, node in nodes.items()
        }
    return fields, arguments


def _inflated(path: Path) -> bytes:
    """Return the file's content, decompressed. rdata would do this too, but without a limit."""
    with path.open("rb") as file:
        start = file.read(len(_ZSTD_MARK))
    if start == _ZSTD_MARK:
        raise RefusedFileError(
            f"{path} is compressed with zstd, which `read_r_result` does not read. "
            'In R, save it again with `saveRDS(result, path, compress = "gzip")`.'
        )

    opener = _OPENERS.get(start[:2], open)
    with opener(path, "rb") as file:
        content: bytes = file.read(LARGEST_INFLATED + 1)

    if len(content) > LARGEST_INFLATED:
        raise RefusedFileError(
            f"{path} holds more than the {LARGEST_INFLATED >> 20} MiB that `read_r_result` reads. "
            "In R, set `result$call` and `result$details$corr_matrix` to NULL, and save again."
        )
    if content[:2] not in _FORMAT_MARKS:
        raise ValueError("no serialised R object")
    return content


def _parse(content: bytes) -> tuple[Nodes, "RData"]:
    """Return the items of the saved list by name (none if it is no list), and the parsed file."""
    import rdata

    try:
        parsed = rdata.parser.parse_data(content, extension=".rds")
    except Exception:  # a function in the call can hold anything, and rdata does not know it all
        return _parse_up_to_the_call(content)
    if parsed.object.info.type.name != "VEC":
        return {}, parsed

    names = [_text(node) for node in _named_items(parsed.object.attributes)["names"].value]
    return dict(zip(names, parsed.object.value, strict=True)), parsed


def _parse_up_to_the_call(content: bytes) -> tuple[Nodes, "RData"]:
    """Return what `_parse` does, but stop before the last field, which is the call.

    A list's names are stored after its items, so the fields are known only by their order.
    """
    from rdata.parser import DEFAULT_ALTREP_MAP, RData
    from rdata.parser._xdr import ParserXDR

    after_format_mark = memoryview(content)[2:]
    parser = ParserXDR(
        after_format_mark, expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP
    )
    versions = parser.parse_versions()
    extra = parser.parse_extra_info(versions)
    parser.parse_int()  # skips the list's type and flags
    n_fields = parser.parse_int()
    if n_fields != len(_FIELDS):
        raise ValueError("not a list of featR's fields")

    references: list[RObject] = []  # shared, since a field may refer to an object in an earlier one
    nodes = {name: parser.parse_R_object(references) for name in _FIELDS[:-1]}
    return nodes, RData(versions, extra, nodes["details"])


def _named_items(node: "RObject | None") -> Nodes:
    """Return the named items of an R pair list, which is a linked list."""
    items = {}
    while node is not None and node.info.type.name == "LIST":
        item, rest = node.value
        if node.tag is not None:
            items[_symbol_name(node.tag)] = item
        node = rest
    return items


def _call_arguments(call: "RObject") -> Arguments:
    """Return the named arguments of an R call. rdata's converter would drop their names."""
    if call.info.type.name != "LANG":
        return {}
    _, argument_list = call.value  # after the function
    return {name: _literal(node) for name, node in _named_items(argument_list).items()}


def _resolved(node: "RObject") -> "RObject":
    """Return the object that a node refers to, or the node itself if it is no reference."""
    return node if node.referenced_object is None else node.referenced_object


def _text(node: "RObject") -> str:
    """Return the text of one string in a character vector."""
    return str(node.value.decode(errors="replace"))


def _symbol_name(node: "RObject") -> str:
    """Return the name of a symbol."""
    return _text(_resolved(node).value)


def _literal(node: "RObject") -> float | str:
    """Return an argument as a number, or else as R code, which is "..." for anything long."""
    r_type = _resolved(node).info.type.name
    if r_type == "SYM":
        return _symbol_name(node)
    if r_type == "NILVALUE":
        return "NULL"
    if r_type not in ("REAL", "INT", "LGL", "STR") or len(node.value) != 1:
        return "..."

    if r_type == "STR":
        string = node.value[0]
        return "NA" if string.value is None else f'"{_text(string)}"'
    (value,) = node.value.tolist()
    if value is None or math.isnan(value):
        return "NA"
    if r_type == "LGL":
        return "TRUE" if value else "FALSE"
    return float(value)
