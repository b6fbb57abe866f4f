"""The body of an ASCII PLY file."""

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.io.columns import RGB
from pcqa_dist.io.formats.lines import Dialect, LineReader
from pcqa_dist.io.formats.number_kernels import pass_rows
from pcqa_dist.io.formats.ply_header import Header
from pcqa_dist.io.formats.reader import Span
from pcqa_dist.io.formats.source import Source


class TextPly(LineReader):
    """One record to a line. Numbers keep the digits written, whatever type is declared."""

    def __init__(self, source: Source, header: Header, roles: dict[str, int]) -> None:
        is_list = [p.length_type is not None for p in header.vertices.properties]
        super().__init__(source, header.size, roles, is_list, Dialect())
        self.header, self.count = header, header.vertices.count
        if "red" in roles:
            scalars = header.vertices.scalars
            self.colour_type = np.result_type(*(scalars[roles[role]].type for role in RGB))
        if (last := header.vertices.properties[-1].type).kind in "iu":
            self.last_limit = np.iinfo(last).max
        self.check_room()

    def body(self) -> Span:
        """Find the vertices among other elements by counting lines: a face can look like one."""
        if not self.header.before and not self.header.after:
            return super().body()
        first = sum(element.count for element in self.header.before)
        declared = first + self.count + sum(element.count for element in self.header.after)
        kinds, rows = self.dialect.kinds(), 0
        ends = {first: self.start, first + self.count: self.start}
        for offset, text in self.batches(self.start, self.source.size):
            data = np.frombuffer(text, np.uint8)
            found = pass_rows(data, kinds, len(data))[0]
            for row in ends:
                if rows < row <= rows + found:
                    ends[row] = offset + pass_rows(data, kinds, row - rows)[1]
            rows += found
        if rows < declared:
            raise self.source.damaged(f"it has {rows:,} of the {declared:,} lines declared")
        if rows > declared:
            raise InputError(
                f"{self.source.name} has {rows:,} lines of data, but its header declares "
                f"{declared:,}. Correct the header, or export the file again."
            )
        return ends[first], min(ends[first + self.count], self.source.size)

    def is_complete(self, column: list[str]) -> bool:
        return bool(self.header.after) or super().is_complete(column)
