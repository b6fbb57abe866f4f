"""Write the values that `pcqa selfcheck` compares with: `python scripts/known_values.py`.

Run it after adding a metric or raising one's version, once that metric's own tests pass. Naming
metrics rewrites only theirs.
"""

import json
import sys

from pcqa_dist.api.selfcheck import FORMAT_VERSION, KNOWN_VALUES, measure_exact_pairs
from pcqa_dist.engine.executors import open_executor
from pcqa_dist.metrics.registry import metric_class, metric_names


def main(chosen: list[str]) -> None:
    names = chosen or [
        name for name in metric_names() if metric_class(name).__module__.startswith("pcqa_dist.")
    ]
    known = json.loads(KNOWN_VALUES.read_bytes())["metrics"] if chosen else {}
    with open_executor() as executor:
        measured = measure_exact_pairs(names, executor.resources)
    for name, pairs in measured.items():
        if failures := [values for values in pairs.values() if isinstance(values, str)]:
            sys.exit(f"{name}: {failures[0]}")
        # Twelve digits keep the rounding of sums out of this file's history.
        known[name] = {
            kind: {key: float(f"{value:.12g}") for key, value in values.items()}
            for kind, values in pairs.items()
        }
    ordered = {name: known[name] for name in metric_names() if name in known}
    record = {"format_version": FORMAT_VERSION, "metrics": ordered}
    KNOWN_VALUES.write_text(json.dumps(record, indent=1, allow_nan=False) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
