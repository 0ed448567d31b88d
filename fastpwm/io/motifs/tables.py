"""Finding the tables of numbers in a text, and which way round they are.

"Tall" tables have one line per position, and "wide" ones one line per base.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from fastpwm.io.motifs.rows import (
    Row,
    bracketed_block,
    counts_up,
    is_number,
    not_a_row,
    parse_row,
    split_fields,
)
from fastpwm.io.motifs.source import Source
from fastpwm.models.terms import MAX_WIDTH, Floats

_COMMENT = re.compile(r"#|;\s*[^\s;\d.+-]|//|[-=+*_\s]{4,}$")
_POSITION_LABEL = re.compile(r"(?:V|X|p|pos|position|col)?[._]?\d+", re.IGNORECASE)
_SUMMARY_LABELS = {"ent", "sum", "total", "ic", "info", "entropy"}


@dataclass
class Table:
    """Consecutive rows of numbers, with the text above them and the letters that head their columns."""

    above: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    letters: list[str] = field(default_factory=list)
    #: All cells of the header, if it has other columns among or after those of the bases.
    header: list[str] = field(default_factory=list)
    #: Where the header, the ">" title or else the first row is.
    line: int = 0
    #: "tall" or "wide", where the format says so.
    orientation: str | None = None
    rna: bool = False
    #: The (width, 4) values of a tidy table that was read whole, which then has no `rows`.
    matrix: Floats | None = None

    def add(self, source: Source, row: Row) -> None:
        """Append a row, stopping at once when there are more than any motif has."""
        self.rows.append(row)
        self.line = self.line or row.line
        if len(self.rows) > MAX_WIDTH and not row.letter and len(row.values) in (4, 5):
            raise source.error(row.line, f"found a matrix of over {MAX_WIDTH} positions, which is the limit")

    @property
    def length(self) -> int:
        """The number of lines of numbers, if the table is tall."""
        return len(self.rows if self.matrix is None else self.matrix)

    @property
    def title(self) -> str | None:
        """The line that starts with ">", without that sign."""
        return next((text[1:].strip() for text in reversed(self.above) if text[0] == ">"), None)


def column_letters(fields: list[str]) -> list[str]:
    """The letters of a header such as "Pos A C G T"; none if the line is something else."""
    letters = [field for field in fields if len(field) == 1 and field.isalpha()]
    if len(letters) < 4 or len(fields) - len(letters) > 3 or any(field[0].isdigit() for field in fields):
        return []
    # A spelled-out consensus repeats letters, or lacks some.
    return (
        letters if len(set(letters)) == len(letters) and set("ACG") <= set("".join(letters).upper()) else []
    )


def find_tables(source: Source) -> Iterator[Table]:
    """Every table of a file in order, including those that have a title or header but no rows."""
    table = Table()
    comments: list[str] = []
    lines, read_to = source.lines, 0
    for line, text in enumerate(lines, 1):
        if line <= read_to:
            continue
        text = text.strip()
        if text[:1] in '",;':
            text = text if _COMMENT.match(text) else text.lstrip('",; \t')
        if not text:
            continue
        if text[0] == ">":
            if table.rows or table.letters or table.title is not None:
                yield from _separated(source, table)
                table = Table()
            table.above += [*comments, text]
            table.line, comments = line, []
            ends = line + 4 >= len(lines) or lines[line + 4][:1] in ">"
            if ends and (matrix := bracketed_block(lines[line : line + 4])) is not None:
                table.matrix, read_to = matrix, line + 4
                yield table
                table = Table()
            continue
        if _COMMENT.match(text):
            comments.append(text)
            continue
        fields = split_fields(source.lines[line - 1])
        if len(fields) == len(table.header) and any(map(is_number, fields)):
            fields = [fields[table.header.index(letter)] for letter in table.letters]
        row = parse_row(source, line, fields)
        if row is None and (not fields or _is_decoration(fields)):
            continue
        if row is None and _is_named_row(fields, table, "".join(lines[line : line + 1])):
            if fields[0] != table.title:
                if table.rows:
                    yield table
                table = Table([f">{fields[0]}"], letters=table.letters or list("ACGT"))
            row = parse_row(source, line, fields[1:])
        if row is None and _is_damaged_row(fields, table, line):
            raise not_a_row(source, line)
        # Within a titled or headed table a comment is only a comment; elsewhere it names the next motif.
        if table.rows and (
            row is None or (comments and (row.letter or not table.letters) and _may_end(table, row))
        ):
            yield from _separated(source, table)
            table = Table()
        table.above += comments
        comments = []
        if row is None:
            if letters := column_letters(fields):
                table.letters, table.line = letters, line
                unnamed = [""] * bool(re.match(r'(?:"")?[,;\t]', lines[line - 1]))
                table.header = unnamed + fields if fields[-len(letters) :] != letters else []
            else:
                table.above.append(text)
            continue
        if (
            row.letter
            and len(table.rows) == 1
            and not table.rows[0].letter
            and counts_up(table.rows[0].values)
        ):
            table.rows.clear()
        table.add(source, row)
    if table.rows or table.letters or table.title is not None:
        yield from _separated(source, table)


def _may_end(table: Table, row: Row) -> bool:
    if row.letter:
        return len(table.rows) % 4 == 0
    return table.title is None or bool(table.rows[0].letter)


def _is_decoration(fields: list[str]) -> bool:
    """Position numbers above a wide table, or totals below it."""
    if len(fields) < 3:
        return False
    if fields[0].lower() in _SUMMARY_LABELS:
        return all(map(is_number, fields[1:]))
    if not all(_POSITION_LABEL.fullmatch(field) or is_number(field) for field in fields[1:]):
        return False
    numbers = [float(field if is_number(field) else re.sub(r"\D", "", field)) for field in fields[1:]]
    return counts_up(numbers) and not fields[0][0].isdigit()


def _is_named_row(fields: list[str], table: Table, following: str) -> bool:
    """In a data frame of several motifs, each row has the motif's name, a position and four values."""
    if len(fields) != 6 or is_number(fields[0]) or not all(map(is_number, fields[1:])):
        return False
    return fields[0] == table.title or (fields[1] in ("0", "1") and split_fields(following)[:1] == fields[:1])


def _is_damaged_row(fields: list[str], table: Table, line: int) -> bool:
    numbers = sum(map(is_number, fields))
    follows_row = bool(table.rows) and table.rows[-1].line == line - 1
    starts_as_row = is_number(fields[0]) or len(fields[0]) == 1
    return (numbers >= 3 and len(fields) - numbers <= 2) or (follows_row and starts_as_row and numbers >= 2)


def _separated(source: Source, table: Table) -> Iterator[Table]:
    """Split rows that belong to several nameless motifs."""
    rows = table.rows
    if [len(row.values) for row in rows[:2]] == [4, 16]:
        raise source.error(rows[1].line, "found a higher-order model, as BaMM writes; use its MEME file")
    if len(rows) > 4 and not table.letters:
        fours = [rows[start : start + 4] for start in range(0, len(rows), 4)]
        gaps = [index for index in range(1, len(rows)) if rows[index].line > rows[index - 1].line + 1]
        labelled = all(_labels_bases(four) for four in fours)
        unlabelled = table.title is None and not rows[0].letter and len(gaps) < len(rows) - 1
        if labelled or (unlabelled and gaps == list(range(4, len(rows), 4)) and len(rows[0].values) > 5):
            yield Table(table.above, fours[0], line=table.line)
            yield from (Table(rows=four, line=four[0].line) for four in fours[1:])
            return
        if unlabelled and gaps and not table.above and len(rows[0].values) == 4:
            raise source.error(
                rows[gaps[0]].line - 1,
                "this empty line could be inside a motif or between two; "
                "remove it, or put >NAME above each motif",
            )
    yield table


def _labels_bases(rows: list[Row]) -> bool:
    return sorted(row.letter.upper().replace("U", "T") for row in rows) == list("ACGT")


def oriented(source: Source, tables: list[Table]) -> list[Floats]:
    """Each table as a (width, 4) matrix. One that fits both ways follows the others in its file."""
    readings = [_readings(source, table) for table in tables]
    usual = {way for ways in readings if len(ways) == 1 for way in ways}
    matrices = []
    for table, ways in zip(tables, readings, strict=True):
        choices = list(ways)
        if len(choices) > 1 and np.array_equal(ways["tall"], ways["wide"]):
            choices.pop()
        elif len(choices) > 1:
            if table.orientation or source.orientation:
                choices = [table.orientation or source.orientation or ""]
            elif len(usual) == 1:
                choices = list(usual)
            elif table.rows[0].letter:
                choices = ["wide"]
            else:
                choices = [way for way in ways if has_even_totals(ways[way], 0.03)]
        if len(choices) != 1:
            raise source.error(
                table.line,
                "cannot tell whether these four lines are positions or bases; "
                "give --orientation tall (a line per position) or wide (a line per base)",
            )
        matrices.append(ways[choices[0]])
    return matrices


def has_even_totals(matrix: Floats, tolerance: float) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        totals = matrix.sum(axis=1)
        return bool(totals.min() > 0 and np.ptp(totals) <= tolerance * totals.max())


def _readings(source: Source, table: Table) -> dict[str, Floats]:
    """The ways in which a table can be read, by orientation."""
    if table.matrix is not None:
        return {"tall" if table.letters else "wide": table.matrix}
    rows = table.rows
    if not rows:
        raise source.error(table.line, "found no matrix below this line; expected rows of numbers")
    lengths = [len(row.values) for row in rows]
    if len(set(lengths)) > 1:
        usual = max(lengths, key=lengths.count)
        odd = next(row for row in rows if len(row.values) != usual)
        raise source.error(
            odd.line, f"found {len(odd.values)} numbers; expected {usual}, as in the other rows"
        )
    values = np.array([row.values for row in rows])
    if np.isnan(values).any():
        raise source.error(rows[np.isnan(values).any(axis=1).argmax()].line, "found NaN; expected a number")
    if lengths[0] == 4 < len(rows) and _are_positions(values[:, 0]) and not has_even_totals(values, 0.03):
        raise source.error(rows[0].line, "found positions and 3 columns; expected 4 columns (A, C, G, T)")
    if table.letters:
        order, table.rna = source.base_order(table.letters, table.line)
        return {"tall": _without_positions(source, table, values)[:, order]}
    if any(row.letter for row in rows):
        return _lettered_readings(source, table, values)
    ways = {}
    numbered = lengths[0] == 5 and _are_positions(values[:, 0])
    if lengths[0] == 4 or numbered:
        ways["tall"] = values[:, -4:]
    if len(rows) == 4 or (len(rows) == 5 and not ways and counts_up(rows[0].values)):
        ways["wide"] = values[-4:].T
    if not ways:
        protein = ", as a protein motif has" if 20 in values.shape and min(values.shape) > 4 else ""
        raise source.error(
            rows[0].line,
            f"found {len(rows)} rows of {lengths[0]} numbers{protein}; "
            "expected 4 rows or 4 columns (A, C, G, T)",
        )
    return ways


def _are_positions(column: Floats) -> bool:
    return column[0] in (0, 1) and counts_up(column.tolist())


def _without_positions(source: Source, table: Table, values: Floats) -> Floats:
    if values.shape[1] == 5:
        numbers = values[:, 0].tolist()
        for row, before, number in zip(table.rows[1:], numbers, numbers[1:], strict=False):
            # Positions around a start site go from -1 to +1.
            if number != before + 1 and (before, number) != (-1, 1):
                raise source.error(row.line, f"found position {number:g}; expected {before + 1:g}")
    elif values.shape[1] != 4:
        raise source.error(table.rows[0].line, f"found {values.shape[1]} numbers; expected 4 (A, C, G, T)")
    return values[:, -4:]


def _lettered_readings(source: Source, table: Table, values: Floats) -> dict[str, Floats]:
    """A leading letter is the row's base or, in ENCODE's tall tables, the position's consensus."""
    letters = [row.letter for row in table.rows]
    if "" in letters:
        raise source.error(
            table.rows[letters.index("")].line, "found no letter; expected one, as in the other rows"
        )
    ways = {}
    if values.shape[1] == 4 and np.allclose(values.sum(axis=1), 1, atol=0.03):
        best = values == values.max(axis=1, keepdims=True)
        if all(letter not in "ACGT" or best[at, "ACGT".index(letter)] for at, letter in enumerate(letters)):
            ways["tall"] = values
    if _labels_bases(table.rows) or not ways:
        order, table.rna = source.base_order(letters, table.rows[0].line)
        ways["wide"] = values[order].T
    return ways
