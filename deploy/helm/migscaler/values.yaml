# Required. No image is published: build one from the Dockerfile, push it, and name it here.
image: ""
imagePullSecrets: []

# deployment: migscaler runs by itself, behind a Service.
# sidecar: it runs in the autoscaler's pod and listens on loopback. Needs autoscaler.image.
mode: deployment
replicas: 2

# migscaler's configuration file, without `server`, which the chart writes.
# A change to node_groups, pools or prices is picked up without a restart.
config:
  log:
    format: json
  gce: {}
  # The view of the cluster's Nodes; `cluster: null` turns it off. Its namespace defaults to the
  # release's. The chart grants what these keys need, or nothing if you give a kubeconfig.
  cluster:
    label_nodes: true
    delete_stale_nodes: true
  node_groups: []

# Serve the autoscaler's gRPC expander on port 8088, which asks for no client certificate.
# Without it the autoscaler's price expander chooses, and knows nothing of priorities.
expander: true

# Log each change, and make none.
dryRun: false

# Let `why`, `cost` and `pause` work under `kubectl exec`. For that, the server's account may read
# all pods, workloads, claims and events.
commands: true

# A secret with a service account's key as key.json. Empty: the credentials of the node's VM.
credentialsSecret: ""

tls:
  # Two secrets, each with tls.crt, tls.key and ca.crt. Empty: cert-manager issues both.
  serverSecret: ""
  clientSecret: ""
  # Empty: any client with a certificate from the CA.
  allowedClients: [cluster-autoscaler]

autoscaler:
  # The cluster-autoscaler image for your cluster's minor version. Empty: you run it yourself.
  image: ""
  # Spread new nodes over groups that differ only in their zone. It needs label_nodes, which keeps
  # spot and on-demand apart.
  balanceZones: true
  # Added to the flags of `migscaler autoscaler-flags`, and replaces any of the same name. With a
  # --balancing-label or --balancing-ignore-label here, balanceZones has no effect.
  extraArgs: []
  # grpc_timeout in its cloud-config, such as 15s, from version 1.29. Empty: its default of 5s.
  grpcTimeout: ""
  resources:
    requests: {cpu: 100m, memory: 300Mi}

networkPolicy:
  enabled: true
  # Who may reach the two gRPC ports, when you run the autoscaler yourself. The default admits
  # pods of this namespace only. One on the host's network needs an ipBlock for its nodes.
  autoscalerPeers:
    - podSelector:
        matchLabels: {app: cluster-autoscaler}
  # Who may reach the metrics and the status page, which show costs and VMs' names. Probes and
  # `kubectl port-forward` need no entry. Empty: no pod may.
  httpPeers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
      podSelector:
        matchLabels: {app.kubernetes.io/name: prometheus}

serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s

# docs/performance.md has a sizing guide. There is no CPU limit, since throttling slows every loop.
resources:
  requests: {cpu: 100m, memory: 300Mi}
  limits: {memory: 512Mi}

# For the secrets that signals read.
env: []
volumes: []
volumeMounts: []

# These apply to the autoscaler too. Keep both off the nodes that they scale.
priorityClassName: system-cluster-critical
nodeSelector: {}
tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  - {key: CriticalAddonsOnly, operator: Exists}   # How k3s and RKE2 reserve their servers.
podAnnotations: {}
