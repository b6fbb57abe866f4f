"""The header of a PLY file."""

import re
from dataclasses import dataclass, field

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.io.formats.source import MAX_HEADER_BYTES, Source

# The types of the PLY standard. Writers also use NumPy's names, with 64-bit integers among them.
PLY_TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
    "double": "f8",
}
_TYPES = {
    **PLY_TYPES,
    **{np.dtype(code).name: code for code in [*PLY_TYPES.values(), "i8", "u8", "f2"]},
    "half": "f2",
}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\n|\r)", re.IGNORECASE)


@dataclass(frozen=True)
class Property:
    """One value of a record, or a list of values that starts with its length."""

    name: str
    type: np.dtype
    length_type: np.dtype | None = None


@dataclass(frozen=True)
class Element:
    """A table in the file, such as the vertices or the faces."""

    name: str
    count: int
    properties: list[Property] = field(default_factory=list)

    @property
    def scalars(self) -> list[Property]:
        """The properties that are not lists."""
        return [p for p in self.properties if p.length_type is None]

    @property
    def has_lists(self) -> bool:
        """Whether the records can differ in size."""
        return len(self.scalars) < len(self.properties)

    @property
    def least_bytes(self) -> int:
        """The binary size of all records, if every list is empty."""
        types = [p.type if p.length_type is None else p.length_type for p in self.properties]
        return self.count * sum(stored.itemsize for stored in types)


@dataclass(frozen=True)
class Header:
    """The elements that hold data, in their order, and where the body starts."""

    is_text: bool
    size: int
    before: list[Element]
    vertices: Element
    after: list[Element]


def read_header(source: Source) -> Header:
    """Parse the header of a file that starts with ``ply``."""
    for size in (4096, MAX_HEADER_BYTES):
        head = source.head(size)
        if (end := _END.search(head)) and end.end() < size:
            break
    else:
        if len(head) < MAX_HEADER_BYTES:
            raise source.damaged("its header has no end_header line")
        raise InputError(
            f"{source.name} has no end_header line in its first {MAX_HEADER_BYTES >> 20} MiB, "
            "which is the limit. Export it again, or remove comments."
        )
    encoding, elements = _parse(head[: end.start()].strip().splitlines(), source)
    names = [element.name for element in elements]
    if names.count("vertex") != 1:
        raise InputError(
            f"{source.name} has {names.count('vertex')} elements called vertex. "
            "Export the points as one."
        )
    at = names.index("vertex")
    before, after = (
        [element for element in side if element.count and element.properties]
        for side in (elements[:at], elements[at + 1 :])
    )
    return Header(encoding == "ascii", end.end(), before, elements[at], after)


def _parse(lines: list[bytes], source: Source) -> tuple[str, list[Element]]:
    encoding = ""
    elements: list[Element] = []

    def stored(name: str) -> np.dtype:
        return np.dtype(_BYTE_ORDERS[encoding] + _TYPES[name])

    for number, raw in enumerate(lines, 1):
        line = raw.decode("utf-8-sig", "replace")
        match line.lower().split():
            case ["format", name, *_] if name in _BYTE_ORDERS and not encoding:
                encoding = name
            case ["element", name, count] if encoding and re.fullmatch("[0-9]{1,19}", count):
                elements.append(Element(name, int(count)))
            case ["property", "list", length, item, name] if (
                elements and item in _TYPES and _TYPES.get(length, "f")[0] != "f"
            ):
                elements[-1].properties.append(Property(name, stored(item), stored(length)))
            case ["property", kind, name, *rest] if elements and kind in _TYPES:
                elements[-1].properties.append(Property(" ".join([name, *rest]), stored(kind)))
            case [] | ["ply"]:
                pass
            case [word, *_] if word.startswith(("comment", "obj_info", "#")):
                pass
            case _:
                raise InputError(
                    f"{source.name}, line {number}: {line.strip()[:60]!r} is not valid at this "
                    "place in a PLY header. Correct the line, or export the file again."
                )
    return encoding, elements
