apiVersion: v1
kind: Pod
metadata: {name: typo}
spec:
  nodeSelector: {pool: wbe}
  containers:
    - {name: main, image: none, resources: {requests: {cpu: 500m}}}
