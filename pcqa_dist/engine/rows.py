"""Rows of results, put together from what was asked for and what has been computed."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypedDict

from pcqa_dist.errors import PcqaError
from pcqa_dist.metrics.base import NoColourError

if TYPE_CHECKING:
    from pcqa_dist.engine.batch import Outcome

Row = dict[str, Any]
NOTE = "predicted_mos.note"


class Entry(TypedDict):
    """What was asked for one stimulus.

    Attributes
    ----------
    carried : dict
        Its name, its files and the manifest's other columns.
    inputs : list of str, or None
        The keys of the two clouds; None, with an `error`, if one could not be found.
    metrics : dict
        By label: the metric's `name`, the `key` of its result, and whether it is `optional`:
        left out for a cloud without colour.
    predicted : dict
        The columns that a model gave.
    """

    carried: Row
    inputs: list[str] | None
    error: str | None
    metrics: dict[str, dict[str, Any]]
    predicted: Row


def failure_text(error: Exception) -> dict[str, Any]:
    text = str(error) if isinstance(error, PcqaError) else f"{type(error).__name__}: {error}"
    return {"error": " ".join(text.split()), "no_colour": isinstance(error, NoColourError)}


def as_record(outcome: "Outcome") -> dict[str, Any]:
    if outcome.error is not None:
        return failure_text(outcome.error)
    return {"values": outcome.values, "maps": outcome.maps}


def merge_entries(
    known: dict[str, Entry], later: list[Entry], predictions: Mapping[str, Row]
) -> None:
    """A later run adds to a stimulus whose clouds are the same, and otherwise replaces it."""
    for entry in later:
        name = entry["carried"]["stimulus"]
        old, new = known.get(name), entry.copy()
        if old and old["inputs"] and entry["inputs"] is None:
            continue  # the files have gone, but their results stand
        if old and old["inputs"] == entry["inputs"]:
            new["carried"] = old["carried"] | entry["carried"]
            new["metrics"] = old["metrics"] | entry["metrics"]
            new["predicted"] = old["predicted"]
        new["predicted"] = predictions.get(name, new["predicted"])
        known[name] = new


def make_row(entry: Entry, results: Mapping[str, Mapping[str, Any]]) -> Row:
    values: Row = {}
    errors, notes = [entry["error"], entry["predicted"].get("error")], []
    for label, asked in entry["metrics"].items() if entry["inputs"] else ():
        result = results.get(asked["key"], {"error": "Not computed yet; run again to resume."})
        if "values" in result:
            values |= {f"{label}.metric": asked["name"]} if label != asked["name"] else {}
            values |= {f"{label}.{name}": value for name, value in result["values"].items()}
        elif asked["optional"] and result.get("no_colour"):
            notes.append("Only geometry is scored, because a cloud has no colour.")
        else:
            errors.append(result["error"])
    # Several metrics often fail for one reason, and one line of it is enough.
    remarks = {NOTE: next(iter(notes), None), "error": next(filter(None, errors), None)}
    return entry["carried"] | entry["predicted"] | values | {n: r for n, r in remarks.items() if r}


def align(rows: list[Row]) -> list[Row]:
    """Give all rows the same columns, with remarks last."""
    columns = dict.fromkeys(name for row in rows for name in row)
    ordered = sorted(columns, key=lambda name: name in (NOTE, "error"))
    blank = {name: "" if name in (NOTE, "error") else None for name in ordered}
    return [blank | row for row in rows]
