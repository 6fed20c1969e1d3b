"""Users' TOML files, checked against a schema so that an error names the field."""

import re
import tomllib
from typing import Any, TypeVar

import msgspec

from mobayes.core.errors import InputError, match_name
from mobayes.core.files import PathLike, read_text

T = TypeVar("T", bound=msgspec.Struct)

MAX_MEGABYTES = 5


def read_toml(path: PathLike) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_MEGABYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def decode(table: Any, schema: type[T], place: object) -> T:
    """Fill ``schema`` from a table whose keys may differ in letter case, or have hyphens for underscores."""
    try:
        return msgspec.convert(_with_known_keys(table, msgspec.inspect.type_info(schema)), schema)
    except (msgspec.ValidationError, InputError) as error:
        cause = str(error).replace("$.", "").replace(" | null", "").rstrip(".")  # TOML has no null
        hint = " Write numbers without quotation marks." if re.search("`(int|float)`, got `str`", cause) else ""
        raise InputError(f"In {place}: {cause}.{hint}") from None


def with_known_keys(table: dict[str, Any], schema: type[T], place: object) -> dict[str, Any]:
    """The table with each key spelt as in ``schema``, of which it may hold only some fields."""
    try:
        return dict(_with_known_keys(table, msgspec.inspect.type_info(schema)))
    except InputError as error:
        raise InputError(f"In {place}: {str(error).rstrip('.')}.") from None


def _with_known_keys(value: Any, expected: Any) -> Any:
    for option in getattr(expected, "types", [expected]):  # the members of a union
        if isinstance(option, msgspec.inspect.ListType | msgspec.inspect.VarTupleType) and isinstance(value, list):
            return [_with_known_keys(item, option.item_type) for item in value]
        if isinstance(option, msgspec.inspect.LiteralType) and isinstance(value, str):
            return value.casefold()
        if isinstance(option, msgspec.inspect.StructType) and isinstance(value, dict):
            types = {field.encode_name: field.type for field in option.fields}
            known: dict[str, Any] = {}
            for key, item in value.items():
                name = match_name(key.replace("-", "_"), types, "field")
                if name in known:
                    raise InputError(f"The field '{name}' is given twice")
                known[name] = _with_known_keys(item, types[name])
            return known
    return value
