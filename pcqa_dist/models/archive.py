"""The portable model file: a zip of `model.json` and plain `.npy` arrays. Nothing in it is code."""

import dataclasses
import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.models.inputs import Input
from pcqa_dist.models.model import Guard, Model
from pcqa_dist.models.regressors import Blend, Network, Trees
from pcqa_dist.models.settings import MetricUse

FORMAT = "pcqa_dist model"
FORMAT_VERSION = 1
MAX_BYTES = 512 << 20
_MAX_RECORD_BYTES = 16 << 20
_MAX_MEMBERS = 64
_RECORD = "model.json"
_KINDS: dict[str, type[Trees | Network]] = {"trees": Trees, "network": Network}
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, MemoryError, OSError),
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError),
)


def model_bytes(model: Model) -> bytes:
    """The model's file. The same model always gives the same bytes."""
    files: dict[str, bytes] = {}
    guard = model.guard and {
        "opposite": dataclasses.asdict(model.guard.opposite),
        "margin": model.guard.margin,
        "judge": _blend_record(model.guard.judge, "judge", files),
    }
    record = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        **{name: getattr(model, name) for name in ("name", "version", "description", "scale")},
        "features": model.features,
        "metrics": [dataclasses.asdict(use) for use in model.uses],
        **{name: getattr(model, name) for name in ("training", "validation", "contents")},
        "regressor": _blend_record(model.regressor, "regressor", files),
        "guard": guard,
    }
    files = {_RECORD: json.dumps(record, indent=1, allow_nan=False).encode()} | files
    if sum(map(len, files.values())) > MAX_BYTES:
        raise InputError(f"the model exceeds {MAX_BYTES >> 20} MB; train it on fewer rows")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def read_model(path: Path) -> Model:
    """Load and check a model's file."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; name one that `pcqa models export` wrote")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive)
        except _DAMAGE as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            cause = " ".join(cause.split())[:200] or type(error).__name__
            raise InputError(
                f"{path} is not a usable model ({cause}); export or train the model again"
            ) from error


def _read(archive: zipfile.ZipFile) -> Model:
    entries = archive.infolist()
    if _RECORD not in archive.namelist():
        raise KeyError(_RECORD)
    if any(
        each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in entries
    ):
        raise ValueError("it is compressed by another method than deflate")
    size = sum(each.file_size for each in entries)
    if size > MAX_BYTES or archive.getinfo(_RECORD).file_size > _MAX_RECORD_BYTES:
        raise ValueError(f"it unpacks to {size >> 20} MB, more than a model may")
    record = json.loads(_unpack(archive, _RECORD), parse_constant=_refuse_constant)
    if record["format"] != FORMAT or record["format_version"] != FORMAT_VERSION:
        raise ValueError(
            f"its format is version {record['format_version']!r} of {record['format']!r}, "
            f"and this release reads version {FORMAT_VERSION} of {FORMAT!r}"
        )
    guard = None
    if (stated := record["guard"]) is not None:
        judge = _read_blend(stated["judge"], "judge", archive)
        guard = Guard(judge, MetricUse(**stated["opposite"]), stated["margin"])
    model = Model(
        regressor=_read_blend(record["regressor"], "regressor", archive),
        uses=tuple(MetricUse(**use) for use in record["metrics"]),
        guard=guard,
        **{name: record[name] for name in ("name", "version", "description", "training")},
        scale=tuple(record["scale"]),
        contents=tuple(record["contents"]),
        validation=tuple(record["validation"]),
    )
    if model.features != record["features"]:
        raise ValueError("its list of features is not what its regressor reads")
    return model


def _array_names(kind: type[Trees | Network]) -> list[str]:
    return [field.name for field in dataclasses.fields(kind) if field.name != "inputs"]


def _blend_record(blend: Blend, role: str, files: dict[str, bytes]) -> list[dict[str, Any]]:
    """Describe the members, and add their arrays to `files`."""
    records = []
    for number, (member, weight) in enumerate(zip(blend.members, blend.weights, strict=True)):
        for name in _array_names(type(member)):
            buffer = io.BytesIO()
            np.save(buffer, getattr(member, name), allow_pickle=False)
            files[f"{role}/{number}/{name}.npy"] = buffer.getvalue()
        inputs = [dataclasses.asdict(each) for each in member.inputs]
        records.append({"kind": type(member).__name__.lower(), "weight": weight, "inputs": inputs})
    return records


def _read_blend(records: list[dict[str, Any]], role: str, archive: zipfile.ZipFile) -> Blend:
    if len(records) > _MAX_MEMBERS:
        raise ValueError(f"it blends more than {_MAX_MEMBERS} regressors")
    members = []
    for number, record in enumerate(records):
        if (kind := _KINDS.get(record["kind"])) is None:
            raise ValueError(f"it has a regressor of the unknown kind {record['kind']!r}")
        packed = (_unpack(archive, f"{role}/{number}/{name}.npy") for name in _array_names(kind))
        arrays = (np.lib.format.read_array(io.BytesIO(data), allow_pickle=False) for data in packed)
        members.append(kind(tuple(Input(**each) for each in record["inputs"]), *arrays))
    return Blend(tuple(members), tuple(float(record["weight"]) for record in records))


def _unpack(archive: zipfile.ZipFile, name: str) -> bytes:
    # With a size, no more is inflated than the entry declared.
    with archive.open(name) as entry:
        return entry.read(archive.getinfo(name).file_size)


def _refuse_constant(text: str) -> None:
    raise ValueError(f"it holds {text} for a number")
