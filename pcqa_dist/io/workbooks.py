"""The cells of .xlsx workbooks, through openpyxl."""

import io
import math
import re
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from typing import Any

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.worksheet.cell_range import CellRange

from pcqa_dist.errors import InputError
from pcqa_dist.io import grids
from pcqa_dist.io.cells import Cell, unguard
from pcqa_dist.io.grids import Row, check_size, filled

_MAX_MERGED_CELLS = 1_000_000


def workbook_sheets(data: bytes, source: str) -> dict[str, list[Row]]:
    """The filled rows of each visible sheet of an .xlsx file."""
    try:
        has_formulas = _inspect(zipfile.ZipFile(io.BytesIO(data)))
        with warnings.catch_warnings(action="ignore"):  # about styles that it cannot keep
            values = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
            formulas = openpyxl.load_workbook(io.BytesIO(data)) if has_formulas else values
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(
            f"{source} is not a readable .xlsx workbook ({error}); save it again as .xlsx or CSV"
        ) from None
    return {
        sheet.title: _sheet_rows(sheet, formulas[sheet.title], source)
        for sheet in values.worksheets
        if sheet.sheet_state == "visible"
    }


def _inspect(archive: zipfile.ZipFile) -> bool:
    """Refuse a workbook that would fill the memory. Returns whether it has formulas."""
    if sum(part.file_size for part in archive.filelist) > grids.MAX_TABLE_BYTES:
        raise ValueError(f"it unpacks to more than {grids.MAX_TABLE_BYTES >> 20} MB")
    parts = [archive.read(part) for part in archive.filelist]
    merged = (ref for part in parts for ref in re.findall(rb'mergeCell ref="([^"]+)"', part))
    if sum(math.prod(CellRange(ref.decode()).size.values()) for ref in merged) > _MAX_MERGED_CELLS:
        raise ValueError(f"it merges more than {_MAX_MERGED_CELLS:,} cells")
    return any(b"</f>" in part for part in parts)


def _sheet_rows(sheet: Any, formulas: Any, source: str) -> list[Row]:
    # Iterating by rows would create every cell up to the farthest one that was ever formatted.
    cells = {place: cell.value for place, cell in sheet._cells.items() if cell.value is not None}
    for place, cell in formulas._cells.items():
        if cell.data_type == "f" and place not in cells and sheet.cell(*place).data_type == "n":
            raise InputError(
                f"{source}: the formula in cell {cell.coordinate} has no saved result; "
                "open the workbook in a spreadsheet program and save it again"
            )
    numbers = sorted({row for row, _ in cells})
    columns = sorted({column for _, column in cells})
    check_size(len(numbers) * len(columns), source)
    for merged in sheet.merged_cells.ranges:
        for row in range(merged.min_row + 1, merged.max_row + 1):
            cells[row, merged.min_col] = cells.get((merged.min_row, merged.min_col))
    rows = [(row, [_cell(cells.get((row, column))) for column in columns]) for row in numbers]
    return [row for row in rows if filled(row[1])]


def _cell(value: Any) -> Cell:
    return value if value is None or isinstance(value, int | float) else unguard(str(value))


def workbook_bytes(rows: Iterable[Sequence[Cell]]) -> bytes:
    """An .xlsx file of one sheet."""
    workbook = openpyxl.Workbook()
    for row, values in enumerate(rows, start=1):
        for column, value in enumerate(values, start=1):
            if isinstance(value, str) and ILLEGAL_CHARACTERS_RE.search(value):
                raise InputError(f"a workbook cannot hold the text {value!r}; use CSV or JSON")
            # openpyxl would round a float to 16 digits.
            cell = workbook.active.cell(row, column, str(value) if type(value) is float else value)
            if type(value) is float and math.isfinite(value):
                cell.data_type = "n"
    workbook.save(data := io.BytesIO())
    return data.getvalue()
