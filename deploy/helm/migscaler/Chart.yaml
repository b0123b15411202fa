apiVersion: v2
name: migscaler
description: Lets cluster-autoscaler scale Compute Engine managed instance groups
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
