"""Figures for papers, one column wide and colour-blind safe.

Each function returns a matplotlib figure, which shows in a notebook and has ``savefig``. None
touches pyplot.
"""

from pcqa_dist.api.plotting import check_folder, rate_quality, rate_quality_plots, save
from pcqa_dist.reporting.plots import (
    across_splits,
    cross_database,
    importance,
    importance_by_group,
    of_evaluation,
    score_against_mos,
    significance,
)

__all__ = [
    "across_splits",
    "check_folder",
    "cross_database",
    "importance",
    "importance_by_group",
    "of_evaluation",
    "rate_quality",
    "rate_quality_plots",
    "save",
    "score_against_mos",
    "significance",
]
