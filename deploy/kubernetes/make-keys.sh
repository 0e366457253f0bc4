#!/bin/sh
# Usage: make-keys.sh NEW_FOLDER
# Makes the TLS key that scheduler, workers and clients share, and stores it as the Secret
# distnet-tls in the current namespace. Whoever holds it can run code on the cluster.
set -eu
umask 077
mkdir "$1"
cd "$1"
openssl req -x509 -newkey rsa:3072 -nodes -days 365 -subj /CN=distnet -keyout tls.key -out tls.crt
kubectl create secret tls distnet-tls --key tls.key --cert tls.crt

# A client outside the cluster finds the key through DASK_CONFIG=NEW_FOLDER.
cat >client.yaml <<END
distributed:
  comm:
    require-encryption: true
    tls:
      ca-file: $PWD/tls.crt
      client: {cert: $PWD/tls.crt, key: $PWD/tls.key}
END
