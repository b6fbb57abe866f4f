# A scheduler and workers on one Docker host. See README.md.
name: pcqa

x-node: &node
  image: pcqa-dist
  pull_policy: never
  init: true
  user: ${PCQA_USER:?set it to your UID:GID}
  environment:
    DASK_CONFIG: /var/lib/pcqa/dask
  volumes:
    - state:/var/lib/pcqa
    - ${PCQA_DATA:?name the folder with the clouds, by its absolute path}:/data

services:
  certificate:
    <<: *node
    command: [sh, /etc/dask/configure.sh, /var/lib/pcqa/dask]

  scheduler:
    <<: *node
    command: [dask, scheduler, --protocol=tls, --host=scheduler, --port=8786,
              "--dashboard-address=scheduler:8787"]
    # Only the dashboard is published, and only to this host.
    ports: ["127.0.0.1:8787:8787"]
    depends_on:
      certificate: {condition: service_completed_successfully}

  worker:
    <<: *node
    command: [dask, worker, "tls://scheduler:8786", "--nthreads=${PCQA_THREADS:-2}",
              "--memory-limit=${PCQA_MEMORY:-4GB}", "--dashboard-address=127.0.0.1:0"]
    mem_limit: ${PCQA_MEMORY:-4GB}
    scale: 2
    restart: unless-stopped
    depends_on: [scheduler]

  pcqa:
    <<: *node
    profiles: [client]
    entrypoint: [sh, -c, 'exec pcqa "$$@" --scheduler tls://scheduler:8786', pcqa]
    depends_on: [scheduler]

volumes:
  state:
