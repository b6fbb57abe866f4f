# What outlasts a job: its namespace, the fence around it, and the shared volume.
apiVersion: v1
kind: Namespace
metadata:
  name: pcqa
---
# Whoever reaches a scheduler or a worker can run code on it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: own-pods-and-operator
  namespace: pcqa
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: dask-operator
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: pcqa-data
  namespace: pcqa
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 200Gi
