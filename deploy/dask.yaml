# Dask's settings for pcqa's schedulers, workers and clients.
distributed:
  comm:
    timeouts:
      # A worker behind a dead link keeps its tasks this long. Dask refuses less than 11s.
      tcp: 20s
      connect: 20s
  scheduler:
    # The same for a worker that is frozen while its link is up. Importing from a busy shared
    # file system can stall a sound one for tens of seconds.
    worker-ttl: 90s
    # Until one has finished, Dask would reckon half a second for a batch of pairs, and an
    # adaptive cluster would ask for too few workers.
    default-task-durations:
      score_pairs: 60s
