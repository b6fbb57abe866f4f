"""Readers and writers of clouds and tables."""
