# One pcqa command, with a Dask cluster that lasts as long as it does. See README.md.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: pcqa
  namespace: pcqa
spec:
  job:
    spec:
      restartPolicy: OnFailure  # the run resumes from its store
      securityContext: &owner {fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      automountServiceAccountToken: false
      containers:
        - name: pcqa
          image: &image pcqa-dist:latest
          imagePullPolicy: IfNotPresent
          # The operator sets DASK_SCHEDULER_ADDRESS. Status 1 means that some pairs failed, which
          # a restart would not mend.
          command: [sh, -c, 'pcqa "$@" --scheduler "$DASK_SCHEDULER_ADDRESS" || [ $? = 1 ]', pcqa]
          args: [run, /data/manifest.csv, --store, /data/results.zarr]
          volumeMounts: &mounts
            - {name: data, mountPath: /data}
      volumes: &volumes
        - name: data
          persistentVolumeClaim: {claimName: pcqa-data}
  cluster:
    spec:
      scheduler:
        spec:
          automountServiceAccountToken: false
          containers:
            - name: scheduler
              image: *image
              imagePullPolicy: IfNotPresent
              args: [dask, scheduler, --port=8786, "--dashboard-address=:8787"]
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
                - {name: http-dashboard, containerPort: 8787, protocol: TCP}
              readinessProbe:
                httpGet: {port: http-dashboard, path: /health}
              resources:
                requests: {cpu: "1", memory: 2Gi}
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: pcqa
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
            - {name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP}
      worker:
        replicas: 4
        spec:
          securityContext: *owner
          automountServiceAccountToken: false
          containers:
            - name: worker
              image: *image
              imagePullPolicy: IfNotPresent
              # Dask takes the scheduler's address from the environment.
              args: [dask, worker, "--name=$(DASK_WORKER_NAME)", --nthreads=4, --memory-limit=8GiB,
                     "--dashboard-address=127.0.0.1:0"]
              resources:
                requests: {cpu: "4", memory: 8Gi}
                limits: {memory: 8Gi}
              volumeMounts: *mounts
          volumes: *volumes
