"""Standard JSON, which has no infinity, NaN or arrays, for values that do."""

from __future__ import annotations

import base64
import json
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastpwm.errors import FormatError, InputError

#: Arrays with more elements than this are stored as bytes, since nobody reads them by eye.
_LONGEST_LISTED = 4096


def parse_json(text: str, source: str, first_line: int = 1) -> Any:
    """The value of a JSON text. NaN, Infinity and repeated keys are refused."""
    try:
        return json.loads(text, parse_constant=_refuse_constant, object_pairs_hook=_unique_keys)
    except json.JSONDecodeError as error:
        problem = (
            f"the JSON is cut short or damaged at column {error.colno} ({error.msg.removesuffix(' at')})"
        )
        raise FormatError(source, error.lineno + first_line - 1, problem) from None
    except RecursionError:
        raise FormatError(source, None, "the JSON is nested too deeply to be a model") from None
    except ValueError as error:
        raise FormatError(source, None, str(error)) from None


def _refuse_constant(word: str) -> None:
    raise InputError(f"found {word}; expected a number")


def _unique_keys(items: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in items:
        if key in result:
            raise InputError(f"found the key {key!r} twice in one object; expected it once")
        result[key] = value
    return result


def format_json(value: Any, indent: str = "") -> str:
    """Indented JSON in which a list of plain values, such as a row of a matrix, stays on one line."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        items = [f"{inner}{json.dumps(key)}: {format_json(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, list | dict) for item in value):
        return "[\n" + ",\n".join(inner + format_json(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, allow_nan=False)


def spelled(numbers: Any) -> Any:
    """A number, or nested lists of them, with "inf", "-inf" and "nan" for those that JSON lacks."""
    if isinstance(numbers, list):
        return [spelled(number) for number in numbers]
    return str(numbers) if isinstance(numbers, float) and not math.isfinite(numbers) else numbers


def encode(value: Any) -> Any:
    """Free-form data as JSON values. What JSON cannot hold becomes an object with a $ key."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [encode(item) for item in value]
    if isinstance(value, tuple):
        return {"$tuple": encode(list(value))}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: encode(item) for key, item in value.items()}
        return {"$items": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufU":
        kind = "str" if value.dtype.kind == "U" else value.dtype.name
        if kind == "str" or value.size <= _LONGEST_LISTED:
            content = spelled(value.ravel().tolist())
        else:
            content = base64.b64encode(value.astype(value.dtype.newbyteorder("<")).tobytes()).decode()
        return {"dtype": kind, "shape": list(value.shape), "$array": content}
    raise InputError(
        f"a {type(value).__name__} cannot be saved; expected text, numbers, arrays, lists or mappings"
    )


def decode(value: Any) -> Any:
    """Undo `encode`."""
    if isinstance(value, list):
        return [decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    tag = next((key for key in value if key.startswith("$")), None)
    if tag is None:
        return {key: decode(item) for key, item in value.items()}
    try:
        return _DECODERS[tag](value)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError(f"found a damaged or unknown {tag!r} value") from None


def _decode_array(value: dict[str, Any]) -> Any:
    content = value["$array"]
    if value["dtype"] == "str":
        return np.array(content, str).reshape(value["shape"])
    dtype = np.dtype(str(value["dtype"]))
    if dtype.kind not in "biuf":
        raise TypeError(dtype)
    if isinstance(content, str):
        content = np.frombuffer(base64.b64decode(content, validate=True), dtype.newbyteorder("<"))
    return np.array(content, dtype).reshape(value["shape"])


_DECODERS: dict[str, Any] = {
    "$float": lambda value: float(value["$float"]),
    "$tuple": lambda value: tuple(decode(value["$tuple"])),
    "$items": lambda value: dict(decode(value["$items"])),
    "$array": _decode_array,
}
