"""Runs metrics: chunks, Dask graphs, clusters and Zarr. Nothing else imports Dask or Zarr."""
