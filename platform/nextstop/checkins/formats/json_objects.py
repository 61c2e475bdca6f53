"""JSON Lines and JSON arrays, which DuckDB parses. Nested values are columns with dotted names."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nextstop.checkins.formats.headers import Headers
from nextstop.checkins.formats.raw_table import RawBatch, RawTable
from nextstop.checkins.formats.tables import split_table
from nextstop.checkins.formats.text import TextFile
from nextstop.checkins.spill import in_batches, scratch_file, stored_table
from nextstop.checkins.stream import NO_CHECKINS
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.rules import Cause
from nextstop.checkins.validation.source_file import TEXT
from nextstop.errors import NextstopError

_OBJECTS = "(SELECT if(regexp_matches(json, '^\\s*\\{') AND json_valid(json), json, NULL) AS json FROM rows)"
_BATCH_BYTES = 16 << 20
_HALF_A_PAIR = re.compile(r"(?i)\\ud(?:[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..\\ud)[c-f]..)")  # of an emoji that was cut
_QUIET = "SET enable_progress_bar = false"
# pandas writes 7 as 7.0 in a column that has a gap.
_VALUE = """CASE WHEN types[{0}] = 'DOUBLE' THEN regexp_replace(texts[{0}], '\\.0$', '')
    WHEN types[{0}] IN ('ARRAY', 'OBJECT') THEN '{1}' || texts[{0}] ELSE texts[{0}] END"""
_Leaf = tuple[tuple[str, ...], Any]  # a path, and the type of what it leads to


def is_json(top: str) -> bool:
    """Return whether text starts as JSON, or goes on as JSON Lines after a damaged line. CSV's quotes do not count."""
    return bool(re.match(r'\s*(\{|\[\s*[{\[\]])|(?:[^\n]*\n){1,5}\s*\{\s*"[^",]', top))


def split_json(text: TextFile, wanted: Headers) -> RawTable:
    """Return a column for each key that any object has. A key that an object lacks is an empty cell."""
    is_array = text.top.lstrip().startswith("[")
    first = list(islice(filter(None, map(str.strip, text.top.split("\n", 200))), 20))
    has_lines = not is_array and 2 * sum(line[0] + line[-1] == "{}" for line in first) >= len(first) > 1
    objects = stored_table(_lines(text)) if has_lines else _document(text, is_array, wanted)
    if not len(objects):
        return split_table(NO_CHECKINS.table.drop_columns("utc_offset_s"))
    at_once, leaves = 1 + len(objects) * _BATCH_BYTES // objects.get_total_buffer_size(), dict[str, _Leaf]()
    for rows in in_batches(objects, at_once):
        leaves |= _leaves_within(text.name, rows, ())
    parents = {name.rsplit(".", steps)[0] for name in leaves for steps in range(1, name.count(".") + 1)}
    headers = [name for name, (_, kind) in leaves.items() if name not in parents or kind != "NULL"]

    def read(indexes: list[int]) -> Iterator[RawBatch]:
        values = ", ".join(_VALUE.format(place + 1, rules.NESTED) for place in range(len(indexes)))
        found = f"SELECT json, json_extract_string(json, $1) AS texts, json_type(json, $1) AS types FROM {_OBJECTS}"
        for rows in in_batches(objects, at_once):
            paths = [_pointer(leaves[headers[index]][0]) for index in indexes]
            table = _query(f"SELECT if(json IS NULL, '', NULL), {values} FROM ({found})", rows, paths)
            yield RawBatch(
                [each.cast(TEXT) for each in table.columns[1:]], rows["line"].to_numpy(), table[0].cast(TEXT)
            )

    return RawTable(headers, read, "line" if has_lines else "row", broken_by=Cause.NOT_AN_OBJECT)


def follow_path(values: pa.Array, path: str) -> pa.Array:
    """Return what a path such as `.0.name` leads to in each JSON text. With no number, it takes all of a list."""
    query = "SELECT try(coalesce(json ->> $1, nullif(to_json(json ->> $2)::TEXT, '[]'))) FROM rows"
    steps = path.replace('"', "").split(".")[1:]
    pointer, of_each = _pointer(steps), "$[*]" + "".join(f'."{step}"' for step in steps)
    return _query(query, pa.table({"json": pc.utf8_ltrim(values.cast(TEXT), rules.NESTED)}), pointer, of_each)[0].cast(
        TEXT
    )


def _lines(text: TextFile) -> Iterator[pa.Table]:
    first = 1
    for block in text.blocks(rules.BLOCK_CHARS):
        block = _HALF_A_PAIR.sub(r"\\ufffd", block) if "\\" in block else block
        lines = pc.utf8_trim(pc.split_pattern(pa.array([block[:-1]]), "\n").flatten(), " \t\v\f\ufeff")
        yield pa.table({"json": lines, "line": pa.arange(first, first + len(lines))}).filter(pc.not_equal(lines, ""))
        first += len(lines)


def _document(text: TextFile, is_array: bool, wanted: Headers) -> pa.Table:
    """Return the objects of an array, or of the list in a lone object, if that has more of the wanted columns."""
    import duckdb

    with text.open() as source, scratch_file() as copy:
        while (block := source.read(rules.BLOCK_CHARS)) and copy.tell() <= rules.MAX_JSON_BYTES:
            copy.write(block.encode())
        copy.seek(0)
        query = "FROM read_json_objects($1, format = $2, maximum_object_size = $3)"
        options = f"/dev/fd/{copy.fileno()}", "array" if is_array else "unstructured", rules.MAX_OBJECT_BYTES
        try:
            if block:
                raise duckdb.InvalidInputException
            rows = _duckdb().cursor().execute(_QUIET).sql(query, params=options).to_arrow_reader(2048)
            objects = stored_table(rows, rows.schema)
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            if isinstance(error, OSError) and error.errno:
                raise
            raise NextstopError(
                f"{text.name} is not whole, valid JSON, or is over the limit of 1 GB for an array or 32 MB for an "
                "object. Export it again, as JSON Lines if it is large."
            ) from None
    if len(objects) == 1 and not is_array:
        leaves = _leaves(text.name, _query("SELECT json_structure(json) FROM rows", objects)[0][0].as_py())
        lists = {path: _leaves(text.name, json.dumps(kind[0])) for path, kind in leaves.values() if type(kind) is list}
        path, _ = max({(): leaves, **lists}.items(), key=lambda item: sum(map(wanted.knows, item[1])))
        query = "SELECT unnest(json_extract(json_extract(json, $1), '$[*]'))::TEXT AS json FROM rows"
        objects = _query(query, objects, _pointer(path)) if path and sum(map(wanted.knows, leaves)) < 3 else objects
    return objects.append_column("line", pa.arange(1, len(objects) + 1))


def _leaves_within(name: str, rows: pa.Table, steps: tuple[str, ...]) -> dict[str, _Leaf]:
    """Return the leaves of the objects at a path. Where values are of several types, the objects among them count."""
    values = f"SELECT json_extract(json, $1) AS value FROM {_OBJECTS}" if steps else f"FROM {_OBJECTS} t(value)"
    query = f"SELECT json_group_structure(value::JSON) FROM ({values}) WHERE starts_with(value, '{{')"
    leaves = _leaves(name, _query(query, rows, *[_pointer(steps)] * bool(steps))[0][0].as_py() or "{}", steps)
    for mixed in [path for path, kind in leaves.values() if kind == "JSON" and path != steps]:
        leaves |= _leaves_within(name, rows, mixed)
    return leaves


def _pointer(steps: Iterable[str]) -> str:
    return "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps)


def _leaves(name: str, structure: str, start: tuple[str, ...] = ()) -> dict[str, _Leaf]:
    """Return the path and the type of each value that is not an object, by its dotted name."""

    def below(node: Any, steps: tuple[str, ...]) -> Iterator[tuple[str, _Leaf]]:
        if len(steps) > rules.MAX_DEPTH:
            raise RecursionError
        for key, child in node.items() if isinstance(node, dict) else ():
            yield from below(child, (*steps, key))
        if steps and not isinstance(node, dict):
            yield ".".join(steps), (steps, node)

    try:
        leaves = dict(islice(below(json.loads(structure), start), rules.MAX_COLUMNS + 1))
    except RecursionError:
        raise NextstopError(f"{name} has values nested deeper than the limit of {rules.MAX_DEPTH} levels.") from None
    if len(leaves) > rules.MAX_COLUMNS:
        raise NextstopError(
            f"{name} has over {rules.MAX_COLUMNS:,} keys. Write an object for each row (orient='records')."
        )
    return leaves


def _query(query: str, rows: pa.Table, *parameters: object) -> pa.Table:
    import duckdb

    try:
        return _duckdb().cursor().register("rows", rows).execute(_QUIET).sql(query, params=parameters).to_arrow_table()
    except duckdb.OutOfMemoryException:
        raise MemoryError from None


@cache
def _duckdb() -> Any:
    import duckdb

    off = dict.fromkeys(
        ["autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements"], False
    )
    return duckdb.connect(config=off | {"temp_directory": ""})
