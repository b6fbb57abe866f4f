"""The three full-reference tracks of the ICIP 2023 point cloud quality challenge."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.pairs import Pairs, label_pairs, pair_statistics, possible_rules
from pcqa_dist.evaluation.protocols import describe_splits, stack
from pcqa_dist.evaluation.result import Evaluation
from pcqa_dist.evaluation.splits import Split
from pcqa_dist.evaluation.study import Database, Row, Run, Scored, Settings, join_notes
from pcqa_dist.io.names import some

BROAD, HIGH, INTRA = "broad range", "high range", "intra-reference"
_NEEDS = {"padded-tukey": "ratings", "tukey": "votes, and std or ci", "z": "ci, or std and votes"}
_CORRELATIONS = [f"{name}{end}" for name in ("plcc", "srocc") for end in ("", "_low", "_high")]
_COLUMNS = [
    *("database", "metric", "track", "by", "group", "n", *_CORRELATIONS),
    *("ds_auc", "bw_cc", "bw_auc", "rule", "different_pairs", "similar_pairs", "note"),
]
# For each track: the rule and the labelled pairs, or why there are none.
Labelled = dict[str, tuple[str, Pairs] | str]


def challenge(databases: Sequence[Database], settings: Settings, run: Run) -> Evaluation:
    """Judge each candidate on its test stimuli. Estimators learn from the split "train"."""
    rows, predictions, splits = [], [], []
    for database in databases:
        test = np.any([candidate.tested for candidate in database.candidates], axis=0)
        train = _training_rows(database, test)
        shared = (database, train, _label(database, np.flatnonzero(test), settings), settings)
        for measured, predicted in run("track", _compete, range(len(database.candidates)), *shared):
            rows += measured
            predictions.append(predicted)
        sides = (tuple(np.unique(database.contents[side]).tolist()) for side in (train, test))
        splits += describe_splits(database, [Split(*sides)])
    summary = pd.DataFrame(rows).reindex(columns=_COLUMNS)
    summary = summary.astype({"different_pairs": "Int64", "similar_pairs": "Int64"})
    summary = summary if settings.by else summary.drop(columns=["by", "group"])
    return Evaluation("challenge", summary, predictions=stack(predictions), splits=splits)


def high_range_start(mos: np.ndarray) -> float:
    """62.5 % of the way up the rating scale, taken to be 1 to 5, 1 to 10 or 0 to 100."""
    # Means that are corrected for the viewers' bias can pass the end of the scale a little.
    low, high = (1, 5) if mos.max() <= 5.5 else (1, 10) if mos.max() <= 11 else (0, 100)
    return low + 0.625 * (high - low)


def _training_rows(database: Database, test: np.ndarray) -> np.ndarray:
    if not any(candidate.learns for candidate in database.candidates):
        return np.zeros_like(test)
    train = database.labels("split") == "train"
    if not train.any():
        raise InputError(
            f"{database.name} has no stimuli whose split is 'train'; add them, name a trained "
            "--model, or use --protocol within"
        )
    if shared := sorted(set(database.contents[train]) & set(database.contents[test]) - {""}):
        raise InputError(
            f"{database.name} would be trained and tested on the contents {some(shared)}; "
            "keep each content in one split, or use --protocol within"
        )
    return train


def _label(database: Database, rows: np.ndarray, settings: Settings) -> Labelled:
    opinions, contents = database.opinions[rows], database.contents[rows]
    possible = possible_rules(opinions)
    if settings.pair_rule and settings.pair_rule not in possible:
        raise InputError(
            f"the {settings.pair_rule} rule needs {_NEEDS[settings.pair_rule]} for every stimulus "
            f"of {database.name}; give a file that has them with --scores"
        )
    if not possible:
        return dict.fromkeys((BROAD, HIGH, INTRA), f"pairs need {_NEEDS['z']} for every stimulus")

    def labelled(groups: np.ndarray, rule: str) -> tuple[str, Pairs]:
        pairs = label_pairs(opinions, groups, rule, settings.pair_level)
        return rule, Pairs(rows[pairs.first], rows[pairs.second], pairs.labels)

    everywhere = labelled(np.zeros(len(rows)), "z")
    if (contents == "").any():
        return {BROAD: everywhere, HIGH: everywhere, INTRA: "needs each stimulus's content"}
    intra = labelled(contents, settings.pair_rule or possible[0])
    return {BROAD: everywhere, HIGH: everywhere, INTRA: intra}


def _compete(
    index: int, database: Database, train: np.ndarray, labelled: Labelled, settings: Settings
) -> tuple[list[Row], pd.DataFrame]:
    candidate = database.candidates[index]
    scored = database.hold_out(candidate, train, candidate.tested)
    start = settings.high_range
    start = high_range_start(database.opinions.mos) if start is None else start
    high = database.opinions.mos[scored.rows] >= start
    groups = [
        ({"track": track, **labels}, places[high[places]] if track == HIGH else places)
        for track in (BROAD, HIGH, INTRA)
        for labels, places in database.groups(scored.rows, settings.by)
    ]
    rows = database.measure(scored, settings, groups)
    for row, (_, places) in zip(rows, groups, strict=True):
        # The challenge has no RMSE or outlier ratio, and its last track no correlations.
        notes = [note for note in row["note"].split("; ") if "outlier ratio" not in note]
        if row["track"] == INTRA:
            row |= dict.fromkeys(_CORRELATIONS, np.nan)
            notes = [*candidate.notes]
        notes += [f"MOS from {start:g}"] if row["track"] == HIGH else []
        row |= _judge_pairs(database, scored, places, labelled[row["track"]])
        row["note"] = join_notes(*notes, row["note"])
    return rows, database.predictions(scored, settings.mapping)


def _judge_pairs(
    database: Database, scored: Scored, places: np.ndarray, labelled: tuple[str, Pairs] | str
) -> Row:
    if isinstance(labelled, str):
        return {"note": labelled}
    rule, pairs = labelled
    scores = np.full(len(database.table), np.nan)
    scores[scored.rows[places]] = scored.upward[places]
    present = np.isfinite(scores)
    kept = present[pairs.first] & present[pairs.second]
    row = pair_statistics(scores, Pairs(pairs.first[kept], pairs.second[kept], pairs.labels[kept]))
    empty = [kind for kind in ("different", "similar") if not row[f"{kind}_pairs"]]
    return {**row, "rule": rule, "note": f"no {' or '.join(empty)} pairs" if empty else ""}
