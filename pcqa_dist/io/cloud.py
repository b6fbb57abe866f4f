"""A point cloud in memory."""

import logging
from typing import Any

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.io.colours import Levels, colour_range, to_8_bits
from pcqa_dist.io.columns import NORMAL, REFLECTANCE, RGB, XYZ, roles_by_name
from pcqa_dist.io.normals import decoded, normal_coding, normal_levels

_log = logging.getLogger(__name__)


class Cloud:
    """Points with optional colours and normals, checked and in the types that the metrics use.

    The arrays given are never changed. They are shared, not copied, if already of the right type.

    Parameters
    ----------
    xyz : array_like (n, 3), data frame or structured array
        Finite coordinates; masked points are left out. Named columns (``x``, ``y``, ``z``,
        ``red``, ``green``, ``blue``, ``nx``, ...) also supply the arguments that are not given.
    rgb : array_like (n, 3) or (n, 4), optional
        Colours in 0–255, as floats in 0–1, or in 16 bits. Alpha is ignored.
    normals : array_like (n, 3), optional
        Unit vectors, or signed integers such as ±127, which are scaled to that. Treated as absent
        if all are zero, or if any is not finite.
    reflectance : array_like (n,), optional
        Whole numbers in 0–65535.
    name : str, optional
        What messages call the cloud.

    Attributes
    ----------
    xyz : ndarray (n, 3) of float64
    rgb : ndarray (n, 3) of uint8, or None
    normals : ndarray (n, 3) of float32, or None
    reflectance : ndarray (n,) of uint16, or None
    name : str or None

    Examples
    --------
    >>> Cloud([[0, 0, 0], [1, 0, 0]], [[1.0, 0.2, 0.0], [0.0, 0.0, 0.0]]).rgb[0].tolist()
    [255, 51, 0]
    """

    xyz: np.ndarray
    rgb: np.ndarray | None = None
    normals: np.ndarray | None = None
    reflectance: np.ndarray | None = None
    name: str | None = None

    def __init__(
        self,
        xyz: Any,
        rgb: Any = None,
        normals: Any = None,
        *,
        reflectance: Any = None,
        name: str | None = None,
    ) -> None:
        self.name = None if name is None else str(name)
        label = self.name or "The cloud"
        given = {"xyz": xyz, "rgb": rgb, "normals": normals, "reflectance": reflectance}
        given = {key: value for key, value in given.items() if value is not None}
        arrays = _aligned({**given, **_named_columns(given, label)}, label)
        self.xyz = np.require(arrays["xyz"], np.float64, ["C", "A"])
        check_finite(self.xyz, label)
        if "rgb" in arrays:
            colours = arrays["rgb"][:, :3]
            self.rgb = to_8_bits(colours, colour_range(Levels.of([colours]), colours.dtype, label))
        if "normals" in arrays:
            with np.errstate(over="ignore"):
                vectors = np.require(arrays["normals"], np.float32, ["C", "A"])
            if coding := normal_coding(normal_levels([vectors]), label):
                self.normals = decoded(vectors, coding)
        if "reflectance" in arrays:
            if not Levels.of([arrays["reflectance"]]).fit_16_bits:
                raise InputError(f"{label}: reflectance must be whole numbers in 0–65535.")
            self.reflectance = np.require(arrays["reflectance"], np.uint16, ["C", "A"])

    @classmethod
    def unchecked(
        cls,
        xyz: np.ndarray,
        rgb: np.ndarray | None = None,
        normals: np.ndarray | None = None,
        *,
        reflectance: np.ndarray | None = None,
        name: str | None = None,
    ) -> "Cloud":
        """Wrap arrays that already have the attributes' types, such as a block of a cloud."""
        cloud = cls.__new__(cls)
        cloud.xyz, cloud.rgb, cloud.normals = xyz, rgb, normals
        cloud.reflectance, cloud.name = reflectance, name
        return cloud

    def __len__(self) -> int:
        return len(self.xyz)

    def __repr__(self) -> str:
        held = [key for key in ("rgb", "normals", "reflectance") if getattr(self, key) is not None]
        name = f" {self.name!r}" if self.name else ""
        return f"<Cloud{name}: {len(self):,} points with {', '.join(['xyz', *held])}>"


def check_finite(xyz: np.ndarray, name: str) -> None:
    """Refuse NaN and infinite coordinates."""
    if not np.isfinite(xyz).all():
        example = tuple(xyz[np.isfinite(xyz).all(axis=1).argmin()].tolist())
        raise InputError(
            f"{name} has NaN or infinite coordinates, such as {example}. Remove those points."
        )


def _named_columns(given: dict[str, Any], name: str) -> dict[str, np.ndarray]:
    """The arrays that a data frame or structured array holds, except those given beside it."""
    table = given.get("xyz")
    labels = getattr(getattr(table, "dtype", None), "names", None) or getattr(table, "columns", [])
    labels = list(labels)
    if table is None or not any(isinstance(label, str) for label in labels):
        return {}
    roles = roles_by_name(labels, name)
    arrays = {}
    for key, group in {"xyz": XYZ, "rgb": RGB, "normals": NORMAL}.items():
        if group[0] in roles and (key == "xyz" or key not in given):
            columns = [_numbers(table[labels[roles[role]]], role, name) for role in group]
            stack = np.ma.stack if np.ma.isMaskedArray(table) else np.stack
            arrays[key] = stack([column.ravel() for column in columns], axis=1)
    if REFLECTANCE[0] in roles and "reflectance" not in given:
        values = _numbers(table[labels[roles["reflectance"]]], "reflectance", name).ravel()
        if Levels.of([np.asarray(values)]).fit_16_bits:
            arrays["reflectance"] = values
    return arrays


def _numbers(values: Any, what: str, name: str) -> np.ndarray:
    try:
        array = np.asanyarray(values)
        if array.dtype.kind == "O":
            # Nullable and Arrow columns arrive as objects, which may be integers.
            array = np.array(array.tolist())
    except (TypeError, ValueError):
        raise InputError(f"{name}: the rows of {what} differ in length.") from None
    if array.dtype.kind not in "iuf":
        raise InputError(
            f"{name}: {what} must be real numbers with none missing, not {array.dtype}."
        )
    return array


def _aligned(given: dict[str, Any], name: str) -> dict[str, np.ndarray]:
    """Plain numeric arrays of the right shapes, without the points that xyz masks."""
    arrays = {key: _numbers(value, key, name) for key, value in given.items()}
    xyz = arrays.get("xyz", np.empty(0))
    if xyz.size and (xyz.ndim != 2 or xyz.shape[1] != 3):
        raise InputError(
            f"{name}: xyz has the shape {xyz.shape}, not (n, 3). Give one row per point, and "
            "the colours apart: Cloud(points[:, :3], points[:, 3:6])."
        )
    count = len(xyz) if xyz.size else 0
    shapes: dict[str, list[tuple[int, ...]]]
    shapes = {"rgb": [(count, 3), (count, 4)], "normals": [(count, 3)], "reflectance": [(count,)]}
    for key, allowed in shapes.items():
        if count and key in arrays and arrays[key].shape not in allowed:
            raise InputError(
                f"{name}: {key} has the shape {arrays[key].shape}, not {allowed[0]}. "
                "Give one row per point."
            )
    if _is_masked(xyz):
        kept = ~np.ma.getmaskarray(xyz).any(axis=1)
        arrays = {key: array[kept] for key, array in arrays.items()}
        _log.info("%s: left out %d masked points.", name, count - kept.sum())
        count = kept.sum()
    if not count:
        raise InputError(f"{name} has no points. Give at least one.")
    for key, array in arrays.items():
        if _is_masked(array):
            raise InputError(f"{name}: {key} has masked values. Fill them, or mask xyz there too.")
    return {key: np.asarray(array) for key, array in arrays.items()}


def _is_masked(array: np.ndarray) -> bool:
    # Looking for the attribute first saves importing numpy.ma.
    return hasattr(array, "mask") and bool(np.ma.is_masked(array))
