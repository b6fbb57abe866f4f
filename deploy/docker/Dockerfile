# Build from the project's root: docker build -f deploy/docker/Dockerfile -t pcqa-dist .
FROM python:3.12-slim

COPY pyproject.toml README.md /src/
COPY pcqa_dist /src/pcqa_dist
RUN pip install --no-cache-dir "/src[s3]" && rm -r /src

# Dask reads /etc/dask by itself.
COPY deploy/dask.yaml deploy/configure.sh /etc/dask/
# Any user may run the image, and needs a place for compiled kernels and for Compose's TLS key.
RUN mkdir -m 1777 /var/lib/pcqa
ENV HOME=/tmp NUMBA_CACHE_DIR=/var/lib/pcqa/kernels
USER 1000:1000
WORKDIR /data
CMD ["pcqa", "--help"]
