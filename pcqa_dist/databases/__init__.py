"""Manifests, score files and the known databases."""

from pcqa_dist.databases.loading import load_database
from pcqa_dist.databases.scores import read_scores

__all__ = ["load_database", "read_scores"]
