"""Manifests, score files and the known databases."""
