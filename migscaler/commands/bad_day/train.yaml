apiVersion: v1
kind: Pod
metadata: {name: train}
spec:
  containers:
    - {name: main, image: none, resources: {limits: {nvidia.com/gpu: 1}}}
