"""Measure how well scores agree with people's opinions."""

import dataclasses
import inspect
import logging
import os
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd

from pcqa_dist.api.arguments import require_choice, several
from pcqa_dist.api.estimators import estimators_for
from pcqa_dist.api.studies import Stack, load_databases
from pcqa_dist.databases.matching import split_name
from pcqa_dist.databases.scores import Paths
from pcqa_dist.engine.executors import open_executor
from pcqa_dist.errors import InputError
from pcqa_dist.evaluation import challenge, importance, protocols
from pcqa_dist.evaluation import columns as naming
from pcqa_dist.evaluation.candidates import Lineup, should_train
from pcqa_dist.evaluation.result import Evaluation, check_destination
from pcqa_dist.evaluation.study import Database, Settings
from pcqa_dist.io.names import some
from pcqa_dist.io.paths import PathLike
from pcqa_dist.models.registry import load_model

_PROTOCOLS = {
    "overall": protocols.overall,
    "within": protocols.within,
    "cross": protocols.cross,
    "challenge": challenge.challenge,
    "significance": protocols.significance,
    "importance": importance.importance,
}
_STACKS: dict[str | None, Stack] = {"challenge": "all", "cross": "none"}
_COMPUTE = inspect.signature(open_executor).parameters

logger = logging.getLogger(__name__)


def evaluate(
    tables: Any,
    *,
    protocol: str | None = None,
    columns: naming.Columns = (),
    recipes: Any = (),
    models: Any = (),
    features: str | Sequence[str] = (),
    each_metric: bool = False,
    eliminate: bool = True,
    scores: Paths | None = None,
    split: str | None = None,
    common: bool = True,
    output: PathLike | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Evaluation:
    """Measure how well metrics, recipes and models agree with subjective scores.

    With no ``columns``, ``recipes``, ``models`` or ``features``, this judges ``predicted_mos``
    and each metric's headline values, and trains the default recipe on features that have
    no score yet.

    Parameters
    ----------
    tables : path, DataFrame or Dataset; a list of them; or a dict of database name to either
        Tables that share stimuli are joined. The others are separate databases.
    protocol : {"overall", "within", "cross", "challenge", "significance", "importance"}
        By default "within" if anything is trained, and otherwise "overall".
    columns : sequence of str, or mapping of str to {"higher", "lower"}
        Score columns, or patterns such as "mpeg.*". Your own need the direction that is better,
        as in "my_error:lower".
    recipes : str, estimator, a sequence of them, or a mapping of name to either
        Recipes by name, or scikit-learn estimators. Each is cloned and fitted on the training
        contents of every split. If its ``fit`` takes ``groups``, it is given the contents.
    models : str or Model, or a sequence of them
        Trained models, judged only on contents that they were not trained on.
    features : str or sequence of str
        What the recipes learn from: metrics' labels, columns or patterns.
    each_metric : bool
        Train on each metric's features apart, not on all together.
    eliminate : bool
        Whether the recipe "paper" eliminates features.
    scores : path or sequence of paths
        Subjective scores that replace the tables' own.
    split : str
        Use only this split. For "challenge", the split to test on; by default "test".
    common : bool
        Compare the candidates on the stimuli that all of them can score.
    output : path
        A folder to save the result in, with its splits. ``overwrite`` allows replacing one.

    Other Parameters
    ----------------
    by : str or sequence of str
        Also give the figures per value of these columns. The mapping is fitted on all stimuli,
        or with ``refit=True`` on each group.
    splits : int, "all", path, or sequence of sequences of str
        At most so many 80/20 splits (50), drawn with ``seed`` (0); or all; or those of a saved
        evaluation; or each split's test contents.
    mapping : {"logistic4", "logistic5", "none"}
        By default "logistic4", but "none" for "challenge".
    bootstrap : int
        Resamples of the contents for the 95 % intervals (1000); 0 for none.
    adjust_rmse : bool
        Divide by the stimuli less the mapping's parameters.
    outlier_bound : {"ci", "2std"}
    tails : {1, 2}
        Of the F-test.
    pair_rule : {"padded-tukey", "tukey", "z"}
        For pairs within a content; by default the first that the data allows. ``pair_level`` is
        the confidence (0.95).
    high_range : float
        The least MOS of the challenge's high range; by default 62.5 % of the scale.
    allow_overlap : bool
        Let "cross", ``models`` and ``predicted_mos`` be tested on their training contents.
    workers, memory_limit, scheduler, client
        Where to compute, as for `run`.

    Returns
    -------
    Evaluation
        Its ``summary`` is the protocol's table.
    """
    if protocol is not None:
        require_choice("protocol", protocol, _PROTOCOLS)
    if output is not None:
        check_destination(output, overwrite=overwrite)
    compute = {name: options.pop(name) for name in _COMPUTE if name in options}
    settings = _settings(protocol, options)
    frames = load_databases(tables, scores, stack=_STACKS.get(protocol, "known"))
    split = split and split_name(split)

    wanted, features = naming.requests(columns), several(features)
    models = [load_model(m) if isinstance(m, str | os.PathLike) else m for m in several(models)]
    estimators = estimators_for(recipes, settings.seed, eliminate)
    headlines = not (wanted or estimators or models or features)
    unasked = headlines and any(should_train(table, protocol) for table in frames.values())
    if unasked or (features and not estimators):
        estimators = estimators_for(None, settings.seed, eliminate)
    naming.require_columns([*frames.values()], (name for name, _ in wanted))
    lineup = Lineup(
        wanted, headlines, estimators, features, each_metric, models, common, settings.allow_overlap
    )
    protocol = protocol or ("within" if estimators else "overall")
    databases = _databases(frames, lineup, protocol, split)
    settings = _with_groups(settings, databases, protocol)
    result = _execute(protocol, databases, settings, compute)
    result.settings |= {"split": split, "common": common, "eliminate": eliminate}
    if output is not None:
        result.save(output, overwrite=overwrite)
    return result


def _execute(
    protocol: str, databases: list[Database], settings: Settings, compute: dict[str, Any]
) -> Evaluation:
    logger.info("Protocol %s, mapping %s", protocol, settings.mapping)
    with open_executor(**compute) as executor:
        result = _PROTOCOLS[protocol](databases, settings, executor.map)
    inputs = {each.name: [*each.inputs] for database in databases for each in database.candidates}
    result.settings = dataclasses.asdict(settings) | {"inputs": inputs}
    return result


def _settings(protocol: str | None, options: dict[str, Any]) -> Settings:
    options = {name: value for name, value in options.items() if value is not None}
    if unknown := options.keys() - {field.name for field in dataclasses.fields(Settings)}:
        raise TypeError(f"evaluate() has no option {some(sorted(unknown))}")
    options.setdefault("mapping", "none" if protocol == "challenge" else "logistic4")
    options["by"] = tuple(several(options.get("by", ())))
    options["splits"] = _splits(options.get("splits", Settings.splits))
    return Settings(**options)


def _splits(given: Any) -> int | tuple[tuple[str, ...], ...] | None:
    if isinstance(given, Integral) or (isinstance(given, str) and given.lstrip("-").isdecimal()):
        if int(given) < 1:
            raise InputError(f"splits is {given}; give at least 1, or 'all'")
        return int(given)
    if given == "all":
        return None
    if isinstance(given, str | os.PathLike):
        if not Path(given).is_dir():
            raise InputError(
                f"splits is {given!r}; give a number, 'all', or an evaluation's folder"
            )
        given = Evaluation.load(given).splits
    listed = (test["test"] if isinstance(test, Mapping) else test for test in given)
    return tuple(dict.fromkeys(tuple(map(str, several(test))) for test in listed))


def _databases(
    frames: dict[str, pd.DataFrame], lineup: Lineup, protocol: str, split: str | None
) -> list[Database]:
    if protocol == "cross" and lineup.estimators:
        sets = [[c for columns in lineup.feature_sets(t) for c in columns] for t in frames.values()]
        if not (shared := [column for column in sets[0] if all(column in each for each in sets)]):
            raise InputError(f"{some(frames)} share no features; run the same metric on each")
        lineup = dataclasses.replace(lineup, features=shared)
    databases = []
    for name, table in frames.items():
        has_splits = "split" in table and table["split"].notna().any()
        tested = split or ("test" if protocol == "challenge" and has_splits else None)
        databases.append(lineup.database(name, table, tested))
    return databases


def _with_groups(settings: Settings, databases: list[Database], protocol: str) -> Settings:
    tables = [database.table for database in databases]
    if protocol == "significance" and settings.by:
        raise InputError("the significance matrix is over all stimuli; leave out --by")
    if protocol == "importance" and not settings.by and any("distortion" in t for t in tables):
        return dataclasses.replace(settings, by=("distortion",))
    naming.require_columns(tables, settings.by)
    by = (
        column
        for name in settings.by
        for t in tables
        for column in naming.matching_columns(t, name)
    )
    return dataclasses.replace(settings, by=tuple(dict.fromkeys(by)))
