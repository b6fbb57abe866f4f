"""From single ratings to MOS, after ITU-R BT.500 and the WPC study (Liu et al., 2022).

Ratings are held in a DataFrame with one row each, and the columns ``subject``, ``sitting``,
``stimulus``, ``content`` and ``rating``.
"""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcqa_dist.databases.ratings import half_width
from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.agreement import correlations, pearson
from pcqa_dist.io.export import format_rows
from pcqa_dist.io.names import some

SCREENINGS = ("subjects", "ratings", "none")
RESCALINGS = ("range", "sigma", "none")
logger = logging.getLogger(__name__)


@dataclass
class MeanOpinions:
    """The outcome of a subjective study.

    Attributes
    ----------
    stimuli : pandas.DataFrame
        Each stimulus's ``mos``, ``std`` (divisor n - 1), ``votes`` and 95 % half-width ``ci``.
    subjects : pandas.DataFrame
        Each subject's ``status``, the counts of ratings far ``above`` and ``below`` the others',
        and the mean and deviation over contents of their correlation with the MOS.
    """

    stimuli: pd.DataFrame
    subjects: pd.DataFrame

    @property
    def consistency(self) -> dict[str, float]:
        """The mean PLCC and SROCC of the subjects who were kept."""
        kept = self.subjects[self.subjects["status"] == "kept"]
        return {name: float(kept[name].mean()) for name in ("plcc", "srocc")}

    def __repr__(self) -> str:
        return f"MOS of {len(self.stimuli)} stimuli\n{format_rows(self.stimuli.head(10))}"

    def _repr_html_(self) -> str:
        return self.stimuli.to_html(index=False, max_rows=20)


def mean_opinions(
    ratings: pd.DataFrame, *, z_scores: bool, screening: str, rescale: str
) -> MeanOpinions:
    """Standardise, screen, rescale and average. A NaN rating is a missing one."""
    stimuli = ratings.drop_duplicates("stimulus").set_index("stimulus")[["content"]]
    subjects = ratings.groupby("subject", sort=False).agg(votes=("rating", "count"))
    subjects.insert(0, "status", "kept")
    given = ratings.dropna(subset="rating")
    values = given.assign(value=_standardise(given) if z_scores else given["rating"])
    values = values.dropna(subset="value")
    subjects.loc[~subjects.index.isin(values["subject"]), "status"] = "removed"
    if values.empty:
        raise InputError("no subject gave two different ratings; pass --no-z-scores")
    if removed := [*subjects.index[subjects["status"] == "removed"]]:
        logger.info("Removed %s: too few ratings, or all alike", some(removed))

    values = _screen(values, subjects, screening)
    if z_scores and rescale != "none":
        z = values["value"]
        low, high = (z.min(), z.max()) if rescale == "range" else (-3, 3)
        values = values.assign(value=100 * (z - low) / (high - low))

    means = values.groupby("stimulus")["value"].agg(mos="mean", std="std", votes="count")
    stimuli = stimuli.join(means).fillna({"votes": 0}).astype({"votes": int})
    stimuli["ci"] = half_width(stimuli["std"].to_numpy(), stimuli["votes"].to_numpy())
    subjects = subjects.join(_consistency(given.join(stimuli["mos"], on="stimulus")))
    if (stimuli["content"] == "").all():
        stimuli = stimuli.drop(columns="content")
    return MeanOpinions(stimuli.reset_index(), subjects.reset_index())


def _standardise(ratings: pd.DataFrame) -> pd.Series:
    """z-scores within each subject's sitting; NaN where its ratings do not vary."""
    sittings = ratings.groupby(["subject", "sitting"])["rating"]
    spread = sittings.transform("std").where(sittings.transform("nunique") > 1)
    if len(flat := ratings[spread.isna() & (ratings["sitting"] != "")]):
        names = (flat["subject"] + " in " + flat["sitting"]).unique()
        logger.info("Left out the sittings whose ratings do not vary: %s", some(names))
    return (ratings["rating"] - sittings.transform("mean")) / spread


def _screen(values: pd.DataFrame, subjects: pd.DataFrame, screening: str) -> pd.DataFrame:
    """The values that survive. Adds BT.500's counts and its verdict to ``subjects``."""
    panels = values.groupby("stimulus")["value"]
    offsets = values["value"] - panels.transform("mean")
    second, fourth = ((offsets**n).groupby(values["stimulus"]).transform("mean") for n in (2, 4))
    normal = (fourth / second**2).between(2, 4)
    reach = panels.transform("std").where(panels.transform("nunique") > 1)
    reach *= np.where(normal, 2, np.sqrt(20))
    far = pd.DataFrame({"above": offsets >= reach, "below": offsets <= -reach, "given": True})
    counts = far.groupby(values["subject"]).sum().reindex(subjects.index, fill_value=0)
    subjects[["above", "below"]] = counts[["above", "below"]]
    if screening == "ratings":
        outlying = far["above"] | far["below"]
        logger.info("Dropped %d of %d ratings as outliers", outlying.sum(), len(values))
        return values[~outlying]
    total, imbalance = counts["above"] + counts["below"], (counts["above"] - counts["below"]).abs()
    erratic = (20 * total > counts["given"]) & (10 * imbalance < 3 * total)
    if screening == "none" or not erratic.any():
        return values
    if erratic.sum() == values["subject"].nunique():
        logger.warning("The screening would reject every subject, so all are kept")
        return values
    subjects.loc[erratic, "status"] = "rejected"
    logger.info(
        "Rejected %d of %d: %s", erratic.sum(), len(subjects), some(subjects.index[erratic])
    )
    return values[~values["subject"].isin(subjects.index[erratic])]


def _consistency(ratings: pd.DataFrame) -> pd.DataFrame:
    ratings = ratings.dropna(subset="mos")
    given, mos = ratings["rating"].to_numpy(dtype=float), ratings["mos"].to_numpy(dtype=float)
    rows = []
    subjects = ratings["subject"].to_numpy()
    for places in ratings.groupby(["subject", "content"]).indices.values():
        if len(places) >= 3:
            pair = (given[places], mos[places], np.ones((1, len(places))))
            rows.append((subjects[places[0]], pearson(*pair)[0], correlations(*pair)[0, 0]))
    table = pd.DataFrame(rows, columns=["subject", "plcc", "srocc"])
    return (
        table.astype({"plcc": float, "srocc": float})
        .groupby("subject")
        .agg(
            plcc=("plcc", "mean"),
            plcc_std=("plcc", "std"),
            srocc=("srocc", "mean"),
            srocc_std=("srocc", "std"),
        )
    )
