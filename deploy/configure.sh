#!/bin/sh
# Usage: configure.sh FOLDER
#
# Makes a private folder for DASK_CONFIG, with dask.yaml and a TLS certificate. Only those who can
# read its key can join the cluster or send it work. A key that is there already is kept.
set -eu
folder=${1:?name the folder to make, on a file system that all nodes share}
umask 077
mkdir -p "$folder"
folder=$(cd "$folder" && pwd)

[ -f "$folder/dask.yaml" ] || cp "$(dirname "$0")/dask.yaml" "$folder"
[ -f "$folder/cert.pem" ] || openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 \
    -nodes -days 3650 -subj /CN=pcqa -keyout "$folder/key.pem" -out "$folder/cert.pem"

quoted=$(printf %s "$folder" | sed "s/'/''/g")
cat >"$folder/tls.yaml" <<END
distributed:
  comm:
    default-scheme: tls
    require-encryption: true
    tls:
      ca-file: '$quoted/cert.pem'
      scheduler: {cert: '$quoted/cert.pem', key: '$quoted/key.pem'}
      worker: {cert: '$quoted/cert.pem', key: '$quoted/key.pem'}
      client: {cert: '$quoted/cert.pem', key: '$quoted/key.pem'}
END
echo "Set DASK_CONFIG to $folder wherever a scheduler, a worker or pcqa runs." >&2
