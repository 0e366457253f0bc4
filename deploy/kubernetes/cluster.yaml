# A standing cluster. Set the image, the number of workers and their size.
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: distnet
  labels: {app.kubernetes.io/name: distnet}
spec:
  worker:
    replicas: 4
    spec:
      automountServiceAccountToken: false
      volumes: &volumes
        - {name: tls, secret: {secretName: distnet-tls}}
        - {name: tmp, emptyDir: {}}
      containers:
        - &container
          name: worker
          image: distnet:0.3.0
          # Threads and memory follow the limits.
          args: [dask, worker, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
          resources:
            limits: {cpu: "2", memory: 8Gi}
          env:
            - {name: DASK_SCHEDULER_ADDRESS, value: "tls://distnet-scheduler:8786"}
          envFrom:
            - configMapRef: {name: distnet-settings}
            - secretRef: {name: distnet-storage, optional: true}
          volumeMounts:
            - {name: tls, mountPath: /etc/distnet/tls}
            - {name: tmp, mountPath: /tmp}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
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
      selector: {dask.org/cluster-name: distnet, dask.org/component: scheduler}
      ports:
        - {name: tcp-comm, port: 8786}
