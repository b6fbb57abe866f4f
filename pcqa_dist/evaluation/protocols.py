"""Agreement over a whole database, over its content splits, and across databases."""

import copy
import itertools
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.agreement import STATISTICS
from pcqa_dist.evaluation.result import Evaluation
from pcqa_dist.evaluation.significance import compare
from pcqa_dist.evaluation.splits import Split, content_splits, fold_splits, source_key
from pcqa_dist.evaluation.study import Database, Row, Run, Scored, Settings, join_notes
from pcqa_dist.io.names import some

logger = logging.getLogger(__name__)
# The rows that a candidate was tested on, and its scores for them.
Held = tuple[np.ndarray, np.ndarray]


def overall(databases: Sequence[Database], settings: Settings, run: Run) -> Evaluation:
    """Judge each candidate on all stimuli at once. Estimators predict them from five folds."""
    rows, predictions, splits = [], [], []
    for database in databases:
        learners = [i for i, candidate in enumerate(database.candidates) if candidate.learns]
        folds = fold_splits(database.tested_contents(), settings.seed) if learners else []
        tasks = list(itertools.product(learners, folds))
        held = dict(zip(tasks, run("fold", _predict_fold, tasks, database), strict=True))
        scored = [
            _pool(database, i, [held[i, fold] for fold in folds])
            if candidate.learns
            else database.score(candidate)
            for i, candidate in enumerate(database.candidates)
        ]
        for measured in run("agreement", _measure, range(len(scored)), database, scored, settings):
            rows += measured
        predictions += [database.predictions(each, settings.mapping) for each in scored]
        splits += describe_splits(database, folds)
    return Evaluation("overall", pd.DataFrame(rows), predictions=stack(predictions), splits=splits)


def significance(databases: Sequence[Database], settings: Settings, run: Run) -> Evaluation:
    """Test each candidate's errors against each other's."""
    if all(len(database.candidates) < 2 for database in databases):
        raise InputError("significance compares metrics; give at least two, with --column")
    result = overall(databases, replace(settings, bootstrap=0), run)
    matrix = compare(result.predictions, mapping=settings.mapping, tails=settings.tails)
    return replace(result, protocol="significance", summary=matrix)


def within(databases: Sequence[Database], settings: Settings, run: Run) -> Evaluation:
    """Train on 80 % of the contents and test on the rest, many times over."""
    rows, predictions, described = [], [], []
    for database in databases:
        splits = choose_splits(database, settings)
        outcomes = run("split", _test_split, splits, database, replace(settings, bootstrap=0))
        for number, (measured, _) in enumerate(outcomes):
            rows += [{"split": number, **row} for row in measured]
        for index in range(len(database.candidates)):
            pooled = _pool(database, index, [held[index] for _, held in outcomes])
            predictions.append(database.predictions(pooled, settings.mapping))
        described += describe_splits(database, splits)
    per_split = pd.DataFrame(rows)
    return Evaluation("within", _average(per_split), per_split, stack(predictions), described)


def cross(databases: Sequence[Database], settings: Settings, run: Run) -> Evaluation:
    """Train on each database, and test on each of the others."""
    if len(databases) < 2:
        raise InputError(
            f"the cross protocol needs two databases, and the tables hold only {databases[0].name}"
        )
    tasks = [
        (source, target, candidate.name)
        for target, tested in enumerate(databases)
        for candidate in tested.candidates
        for source in range(len(databases))
        # Ready-made scores are measured once, with the database standing as its own source.
        if (source != target) == candidate.learns
    ]
    rows, predictions, splits = [], [], []
    for measured, predicted, split in run("cross", _transfer, tasks, databases, settings):
        rows += measured
        predictions.append(predicted)
        splits += [split] if split and split not in splits else []
    return Evaluation("cross", pd.DataFrame(rows), predictions=stack(predictions), splits=splits)


def choose_splits(database: Database, settings: Settings) -> list[Split]:
    """The 80/20 splits that the settings ask for, or those with the test sets that they list."""
    contents = database.tested_contents()
    if not isinstance(settings.splits, tuple):
        splits = content_splits(contents, settings.splits, settings.seed)
    else:
        fitting = [test for test in settings.splits if set() < set(test) < set(contents)]
        splits = [Split.holding_out(test, contents) for test in fitting]
        if not splits:
            raise InputError(
                f"no given split fits {database.name}: a test set must be some, and not all, "
                f"of {some(contents)}"
            )
    logger.info(
        "%s: %d splits, with %d contents to train on and %d to test on",
        *(database.name, len(splits), len(splits[0].train), len(splits[0].test)),
    )
    return splits


def describe_splits(database: Database, splits: Sequence[Split]) -> list[Row]:
    return [
        {"database": database.name, "split": number, "train": [*each.train], "test": [*each.test]}
        for number, each in enumerate(splits)
    ]


def stack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True)


def _predict_fold(task: tuple[int, Split], database: Database) -> Held:
    index, split = task
    train, test = database.among(split.train), database.among(split.test)
    scored = database.hold_out(database.candidates[index], train, test)
    return scored.rows, scored.scores


def _measure(index: int, database: Database, scored: list[Scored], settings: Settings) -> list[Row]:
    return database.measure(scored[index], settings)


def _test_split(
    split: Split, database: Database, settings: Settings
) -> tuple[list[Row], list[Held]]:
    held = [_predict_fold((index, split), database) for index in range(len(database.candidates))]
    rows = []
    for candidate, each in zip(database.candidates, held, strict=True):
        rows += database.measure(Scored(candidate, *each), settings)
    return rows, held


def _pool(database: Database, index: int, held: Sequence[Held]) -> Scored:
    """Each stimulus's mean score over the splits that tested it."""
    candidate = database.candidates[index]
    rows, scores = (np.concatenate(parts) for parts in zip(*held, strict=True))
    if not candidate.learns:
        return database.score(candidate, np.isin(np.arange(len(database.table)), rows))
    rows, places, counts = np.unique(rows, return_inverse=True, return_counts=True)
    return Scored(candidate, rows, np.bincount(places, scores) / counts)


def _average(per_split: pd.DataFrame) -> pd.DataFrame:
    keys = [*per_split.columns.intersection(["database", "metric", "by", "group"])]
    ordered = per_split.sort_values("group", kind="stable") if "group" in keys else per_split
    firsts = {key: [*dict.fromkeys(per_split[key])] for key in keys if key != "group"}
    rows = []
    for values, splits in ordered.groupby(keys, sort=False):
        row: Row = dict(zip(keys, values, strict=True))
        row |= {"splits": len(splits), "n": round(splits["n"].mean())}
        for name in STATISTICS:
            row |= {name: splits[name].mean(), f"{name}_std": splits[name].std()}
        notes = Counter(note for notes in splits["note"] for note in notes.split("; ") if note)
        row["note"] = join_notes(
            *(note if n == len(splits) else f"{note} ({n} splits)" for note, n in notes.items())
        )
        rows.append(row)
    rows.sort(key=lambda row: [order.index(row[key]) for key, order in firsts.items()])
    return pd.DataFrame(rows)


def _transfer(
    task: tuple[int, int, str], databases: Sequence[Database], settings: Settings
) -> tuple[list[Row], pd.DataFrame, Row]:
    source, target = databases[task[0]], databases[task[1]]
    learner, candidate = (
        copy.copy(next(each for each in database.candidates if each.name == task[2]))
        for database in (source, target)
    )
    fitted, trained_on = None, ""
    split: Row = {}
    if candidate.learns:
        tested = sorted(set(target.contents[candidate.tested].tolist()))
        shared = _shared_contents(source, tested, learner.complete)
        left_out = [] if settings.allow_overlap else shared
        train = ~source.among(left_out) & learner.complete
        if left_out and not train.any():
            raise InputError(
                f"every content of {source.name} is also in {target.name}, so nothing is left "
                "to train on; pass --allow-overlap to train on shared contents"
            )
        fitted, trained_on = source.train(learner, train), source.name
        split = {"database": target.name, "trained_on": source.name}
        split |= {"train": sorted(set(source.contents[train].tolist())), "test": tested}
        candidate.on_scale = False  # each database has its own scale
        if shared:
            verb = "trained without" if left_out else "trained on"
            candidate.notes = [*candidate.notes, f"{verb} the shared contents {some(shared)}"]
    scored = target.score(candidate, True, fitted)
    rows = [{"trained_on": trained_on, **row} for row in target.measure(scored, settings)]
    return rows, target.predictions(scored, settings.mapping).assign(trained_on=trained_on), split


def _shared_contents(source: Database, tested: Sequence[str], rows: np.ndarray) -> list[str]:
    keys = set(map(source_key, filter(None, tested)))
    return [name for name in np.unique(source.contents[rows]).tolist() if source_key(name) in keys]
