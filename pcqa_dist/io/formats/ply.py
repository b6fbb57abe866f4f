"""PLY files: the choice between the two bodies, and the binary one."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.io.columns import RGB, Columns, roles_by_name
from pcqa_dist.io.formats.ply_header import Element, Header, read_header
from pcqa_dist.io.formats.reader import Reader, Span, read_records
from pcqa_dist.io.formats.source import Source

# Some writers end a binary body with a line break.
_ENDINGS = (b"", b"\n", b"\r\n")


def open_ply(source: Source) -> Reader:
    """Read the header, and return the reader for the body."""
    header = read_header(source)
    if not header.vertices.count:
        raise InputError(f"{source.name} has no points: it declares 0 vertices. Export it again.")
    roles = roles_by_name([p.name for p in header.vertices.scalars], source.name)
    if not header.is_text:
        return BinaryPly(source, header, roles)
    from pcqa_dist.io.formats.ply_text import TextPly

    return TextPly(source, header, roles)


class BinaryPly(Reader):
    """A binary body, which has to end exactly where its header says."""

    def __init__(self, source: Source, header: Header, roles: dict[str, int]) -> None:
        self.source, self.header, self.roles = source, header, roles
        self.count = header.vertices.count
        types = [p.type for p in header.vertices.scalars]
        if "red" in roles:
            for at in (roles[role] for role in RGB):
                # Writers that say char mean the same bytes as those that say uchar.
                types[at] = np.dtype(np.uint8) if types[at] == np.int8 else types[at]
            self.colour_type = np.result_type(*(types[roles[role]] for role in RGB))
        self.record = np.dtype([(f"f{at}", stored) for at, stored in enumerate(types)])
        elements = [*header.before, header.vertices, *header.after]
        end = header.size + sum(element.least_bytes for element in elements)
        if end > source.size:
            raise source.damaged(
                f"its header declares {self.count:,} points, which need {end:,} bytes, more than "
                "it holds"
            )
        if not source.packing and not any(element.has_lists for element in elements):
            with source.open(end) as file:
                self._check_end(file)

    def spans(self, points: int) -> list[Span | None]:
        if any(element.has_lists for element in [*self.header.before, self.header.vertices]):
            return [None]
        return super().spans(points)

    def read(self, span: Span | None) -> Iterator[Columns]:
        start, stop = span or (0, self.count)
        with self.source.open(self.header.size) as file:
            body = self._pass(file, self.header.before)
            batches: Iterator[np.ndarray]
            if self.header.vertices.has_lists:
                body = self._walker(body)
                batches = (
                    np.frombuffer(data, self.record) for data in body.scalars(self.header.vertices)
                )
            else:
                if start:
                    file.seek(start * self.record.itemsize, 1)
                batches = read_records(body, self.record, stop - start, self.source)
            for records in batches:
                yield {role: records[f"f{at}"] for role, at in self.roles.items()}
            if stop == self.count:
                self._check_end(self._pass(body, self.header.after))

    def _pass(self, body: Any, elements: list[Element]) -> Any:
        """Read past elements that we do not use. That they fit confirms the header."""
        for element in elements:
            if element.has_lists:
                body = self._walker(body)
                batches = body.scalars(element)
            else:
                batches = read_records(body, np.dtype("u1"), element.least_bytes, self.source)
            for _ in batches:
                pass
        return body

    def _walker(self, body: Any) -> Any:
        # Only files with lists pay for importing numba.
        from pcqa_dist.io.formats.ply_lists import ListWalker

        return body if isinstance(body, ListWalker) else ListWalker(body, self.source)

    def _check_end(self, file: BinaryIO) -> None:
        if file.read(3) not in _ENDINGS:
            raise self.source.overlong(self.count)
