# MinIO with one bucket, for the keys in the environment. Sourced by sandbox.sh.
mkdir -p objects/cohorts
MINIO_ROOT_USER=$AWS_ACCESS_KEY_ID MINIO_ROOT_PASSWORD=$AWS_SECRET_ACCESS_KEY \
    MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off HOME=$PWD \
    minio server --address 127.0.0.1:9000 --console-address 127.0.0.1:9001 objects >s3.log 2>&1 &
retry curl --fail --silent http://127.0.0.1:9000/minio/health/cluster
