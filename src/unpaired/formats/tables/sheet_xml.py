"""Changing cells in a workbook's own XML, since openpyxl drops charts and formulas' values."""

import html
import io
import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from openpyxl.formula.translate import Translator
from openpyxl.packaging.relationship import get_rels_path
from openpyxl.utils import column_index_from_string, get_column_letter

from unpaired.core.errors import InputError

MOST_ROWS, MOST_COLUMNS, LONGEST_CELL = 1_048_576, 16_384, 32_767  # Excel's own limits.
# Each gives the namespace's prefix, the attributes and the content.
ROW, CELL, FORMULA = (
    re.compile(rf"<((?:\w+:)?){tag}\b([^>]*?)(?:/>|>(.*?)</\1{tag}>)", re.DOTALL)
    for tag in ("row", "c", "f")
)
TOTAL = r"\(\$?{0}\$?\d+:\$?{0}\$?\d+\)|^SUBTOTAL"  # Of the cells in one column.
SIZE = re.compile(r"<(?:\w+:)?dimension [^>]*:([A-Z]+)[^>]*/>")
CALCULATION = re.compile(r"""(<(?:\w+:)?calcPr\b)(?:([^>]*?) fullCalcOnLoad=["']\w+["'])?""")

Edit = tuple[int, dict[int, Any]]  # A row, and its new values by column. Both count from 1.


def patch(source: Path, part: str, edits: Iterator[Edit], output: Path) -> None:
    """Copy a workbook, with `edits` (in rising order) to the sheet that is stored as `part`."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as new:
        for member in old.infolist():
            name, large = member.filename, member.file_size > 2**27
            if name.endswith("calcChain.xml"):  # It lists the formulas, and Excel makes it anew.
                continue
            with old.open(name) as given, new.open(name, "w", force_zip64=large) as file:
                if name == part:
                    text = io.TextIOWrapper(given, "utf-8", newline="")
                    file.writelines(piece.encode() for piece in _sheet(text, edits, source))
                elif name.endswith(("[Content_Types].xml", "workbook.xml", "workbook.xml.rels")):
                    index = re.sub(r"<[^<>]*calcChain\.xml[^<>]*/>", "", given.read().decode())
                    file.write(CALCULATION.sub(r'\1\2 fullCalcOnLoad="1"', index).encode())
                else:
                    shutil.copyfileobj(given, file)


def refuse_named_table(source: Path, part: str) -> None:
    """Excel takes a workbook for damaged if a table's header is not the one that it declares."""
    links = zipfile.Path(source, get_rels_path(part))
    if links.exists() and b"/relationships/table" in links.read_bytes():
        raise InputError(
            f"{source}: the output has other columns, which its Excel table cannot take. Name the "
            "output .csv, or convert the table to a range."
        )


def check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        raise InputError(
            f"a sheet holds {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns at most. Name the "
            "output .csv or .parquet."
        )


def checked(text: str) -> str:
    if len(text) > LONGEST_CELL or re.search("[\0-\x08\v\f\x0e-\x1f\ud800-\udfff]", text):
        raise InputError(
            f"a workbook cannot hold the cell {text[:30]!r}: it has over {LONGEST_CELL:,} "
            "characters, a control character, or is not UTF-8. Name the output .csv."
        )
    return text


def _sheet(file: IO[str], edits: Iterator[Edit], source: Path) -> Iterator[str]:
    """The sheet's XML in pieces. Its stated size is left out if columns are added."""
    number, text, orphans = 0, "", dict[str, Translator]()
    wanted, values = next(edits, (0, {}))
    while more := file.read(2**20):
        text, end = text + more, 0
        if (size := SIZE.search(text)) and column_index_from_string(size[1]) < max(values or [0]):
            text = text.replace(size[0], "")
        for row in ROW.finditer(text):
            number = int(_attribute(row, "r") or number + 1)
            if row[3] and (number == wanted or orphans):
                cells = _cells(row, (number, values if number == wanted else {}), orphans, source)
                yield text[end : row.start(3)] + cells
                end = row.end(3)
            yield text[end : (end := row.end())]
            if number == wanted:
                wanted, values = next(edits, (0, {}))
        text = text[end:]
    if wanted:
        raise InputError(f"{source}, row {wanted}: cannot be changed. Name the output .csv.")
    yield text


def _cells(row: re.Match[str], edit: Edit, orphans: dict[str, Translator], source: Path) -> str:
    """A row's cells with new values, in their old styles.

    Cells may share a formula that only the first spells out. If that cell is replaced, the formula
    joins the `orphans`, and is spelled out in the others.
    """
    number, values = edit
    column, prefix, cells, styles = 0, row[1], {}, {}
    for cell in CELL.finditer(row[3]):
        letters = _attribute(cell, "r").rstrip("0123456789")
        column = column_index_from_string(letters) if letters else column + 1
        cells[column], styles[column] = cell[0], _attribute(cell, "s")
        if formula := FORMULA.search(cell[0]):
            place, shared = f"{get_column_letter(column)}{number}", _attribute(formula, "si")
            if column in values and re.search(TOTAL.format(letters), formula[3] or ""):
                raise InputError(f"{source}, cell {place}: a total, not a sample. Delete its row.")
            if shared and formula[3] and column in values:
                orphans[shared] = Translator(f"={html.unescape(formula[3])}", place)
            elif shared in orphans:
                own = html.escape(orphans[shared].translate_formula(place)[1:], quote=False)
                cells[column] = cell[0].replace(formula[0], f"<{prefix}f>{own}</{prefix}f>")
    check_size(number, max(values, default=0))
    for column, value in values.items():
        kind, content = "n", "" if value is None else f"<v>{value}</v>"
        if isinstance(value, str):
            kind, content = "inlineStr", f"<is><t>{html.escape(checked(value))}</t></is>"
        place, style = f"{get_column_letter(column)}{number}", styles.get(column) or 0
        new = f'<c r="{place}" s="{style}" t="{kind}">{content}</c>'
        cells[column] = re.sub("</?", rf"\g<0>{prefix}", new) if prefix else new
    return "".join(cells[column] for column in sorted(cells))


def _attribute(element: re.Match[str], name: str) -> str:
    found = re.search(rf"""\s{name}\s*=\s*["'](\w*)""", element[2])
    return found[1] if found else ""
