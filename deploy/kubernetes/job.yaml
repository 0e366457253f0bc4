# One analysis on a cluster of its own, which the operator deletes when the analysis ends.
# Set the image, the command, the number of workers and their size.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: distnet-job
  labels: {app.kubernetes.io/name: distnet}
spec:
  job:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      volumes: &volumes
        - {name: tls, secret: {secretName: distnet-tls}}
        - {name: tmp, emptyDir: {}}
      containers:
        - &container
          name: distnet
          image: distnet:0.3.0
          args: [distnet, stratify, "s3://cohorts/mutations.zarr",
                 --network, "s3://cohorts/network.zarr", -k, "4", -o, "s3://cohorts/subtypes",
                 --scheduler, "$(DASK_SCHEDULER_ADDRESS)"]
          resources:
            limits: {cpu: "1", memory: 8Gi}
          env:
            - {name: DASK_SCHEDULER_ADDRESS, value: "tls://distnet-job-scheduler:8786"}
            # The scheduler's node may still be pulling the image.
            - {name: DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT, value: 10m}
          envFrom:
            - configMapRef: {name: distnet-settings}
            - secretRef: {name: distnet-storage}
          volumeMounts:
            - {name: tls, mountPath: /etc/distnet/tls}
            - {name: tmp, mountPath: /tmp}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
  cluster:
    spec:
      worker:
        replicas: 4
        spec:
          automountServiceAccountToken: false
          volumes: *volumes
          containers:
            - <<: *container
              name: worker
              # Threads and memory follow the limits.
              args: [dask, worker, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
              resources:
                limits: {cpu: "2", memory: 8Gi}
      scheduler:
        spec:
          automountServiceAccountToken: false
          volumes: *volumes
          containers:
            - <<: *container
              name: scheduler
              args: [dask, scheduler, --protocol, tls, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
              resources:
                limits: {cpu: "1", memory: 2Gi}
        service:
          type: ClusterIP
          selector: {dask.org/cluster-name: distnet-job, dask.org/component: scheduler}
          ports:
            - {name: tcp-comm, port: 8786}
