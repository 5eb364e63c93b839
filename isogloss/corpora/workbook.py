"""A spreadsheet's own file, as the text that it would save as CSV."""

import csv
import datetime
import io
from collections.abc import Iterator
from pathlib import Path

from isogloss.errors import InputError

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def _text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def worksheets(path: Path) -> Iterator[tuple[str, str]]:
    """Each visible worksheet's name and text."""
    import python_calamine as calamine

    try:
        workbook = calamine.CalamineWorkbook.from_path(path)
        for about in workbook.sheets_metadata:
            if about.visible == calamine.SheetVisibleEnum.Visible and about.typ == calamine.SheetTypeEnum.WorkSheet:
                rows, text = workbook.get_sheet_by_name(about.name).to_python(skip_empty_area=False), io.StringIO()
                csv.writer(text, lineterminator="\n").writerows(map(_text, row) for row in rows)
                yield about.name, text.getvalue()
    except calamine.CalamineError as error:
        raise InputError(f"cannot read {path} as a workbook ({error}): save it again, with no password") from None
