"""A sweep's grid: by dotted key, the values to try."""

from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any

_MOST_POINTS = 999


def dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """With the keys of the tables within it as `table.key`. That is how TOML reads such a key, unless it is quoted."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= {f"{key}.{own}": it for own, it in dotted(value).items()} if isinstance(value, dict) else {key: value}
    return flat


def checked_grid(grid: dict[str, Any]) -> dict[str, Any]:
    """By dotted key. Raises `ValueError` if it is no grid."""
    for key, values in (flat := dotted(grid)).items():
        if not isinstance(values, list | tuple) or not values:
            raise ValueError(f"{key} should list the values to try; put them in square brackets")
        if any(value in values[:place] for place, value in enumerate(values)):
            raise ValueError(f"{key} lists a value twice; remove one")
        if key.partition(".")[0] in ("like", "grid", "choose_by"):
            raise ValueError(f"{key} cannot be varied; give each value a method of its own")
    if (count := prod(map(len, flat.values()))) > _MOST_POINTS:
        raise ValueError(f"has {count:,} combinations; keep to {_MOST_POINTS}")
    return flat


def points(grid: dict[str, tuple[Any, ...]]) -> list[dict[str, Any]]:
    """Every combination. The last key varies fastest."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values()) if values]


def nested(point: dict[str, Any]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in point.items():
        *parents, last = key.split(".")
        own = table
        for parent in parents:
            own = own.setdefault(parent, {})
        own[last] = value
    return table
