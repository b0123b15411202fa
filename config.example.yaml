# migscaler's configuration. docs/configuration.md lists every key.
# Paths are relative to this file. Durations are Go's (90s, 1h30m); quantities are Kubernetes'.

server:
  listen: 127.0.0.1:8086        # gRPC. Write :8086 to accept other machines.
  http_listen: 127.0.0.1:8087   # The status page, the probes and the metrics. Off when absent.
  # expander_listen: 127.0.0.1:8088   # Lets migscaler choose the group to grow. Off when absent.
  tls:                          # `migscaler certs tls` writes these files.
    cert: tls/server.crt
    key: tls/server.key
    cacert: tls/ca.crt          # Clients need a certificate signed by this CA.
    # allowed_clients: [cluster-autoscaler]
  # insecure: true              # In place of tls: the only way to get plaintext.

log:
  format: text                  # Or json.

gce:
  project: acme                 # Absent: from the credentials or the metadata server.
  locations: [us-central1]      # Zones or regions that discovery searches. Absent: this VM's zone.
  credentials: default          # Or anonymous, or the path of a credentials file.
  # api_endpoint: http://127.0.0.1:9000   # The emulator's. Absent: Google's.
  # provider_id: "k3s://{name}" # Rarely needed. Absent: gce://PROJECT/ZONE/NAME.
  # gpu_label: cloud.google.com/gke-accelerator
  # quotas: false               # Absent: each group is capped at what its quotas allow.
  # reservations: false         # Absent: free places in reservations are used first.

cluster:                        # Watch the real Nodes, or false. Absent: on in a pod.
  # kubeconfig: kubeconfig.yaml # Absent: the pod's own credentials.
  label_nodes: true             # The GPU label, and labels for balancing zones.
  # delete_stale_nodes: false   # Absent: the Nodes of deleted VMs are removed.

prices:
  discounts: {n2: 20%}          # Such as a committed-use discount.
  # refresh: 24h                # Read today's rates from the Cloud Billing Catalog.

pools:                          # Limits that several groups share; see docs/pools.md.
  ci:
    max: 50
    # machines: {provisioning: [spot, on-demand]}   # Choose each node's machine; see docs/machines.md.
    # replace: {outdated: true, cheaper: true}      # Needs the cluster key; see docs/replacing.md.

node_groups:
  # One MIG, by its path, its URL or its bare name.
  - mig: projects/acme/zones/us-central1-a/instanceGroupManagers/web
    min: 1
    max: 20
    # paused: true              # It neither grows nor shrinks. Also on a pool.
    template:                   # What the node will have that its instance template does not say.
      labels: {pool: web}
      taints: ["dedicated=web:NoSchedule"]
      resources: {example.com/nic: 2}
      kube_reserved: {cpu: 100m, memory: 512Mi}
      system_reserved: {memory: 384Mi}
      eviction_hard: {memory.available: 100Mi, nodefs.available: 10%}
      max_pods: 64
    options:                    # In place of the autoscaler's own flags, for this group.
      scale_down_utilization_threshold: 0.4
      scale_down_unneeded_time: 5m
    price: 0.12                 # USD an hour, in place of the list price.
    # signals:                  # Raise the minimum ahead of demand; see docs/signals.md.
    #   - type: cron            # The autoscaler needs --enforce-node-group-min-size.
    #     metadata: {timezone: UTC, start: "0 8 * * 1-5", end: "0 18 * * 1-5", desiredReplicas: 5}
    #   - type: etcd
    #     metadata: {endpoints: "127.0.0.1:2379", watchKey: jobs, value: "10"}

  # Discovery takes the same keys, and applies them to each MIG that it finds.
  - {name_prefix: ci-, min: 0, max: 50, pool: ci}
  - {name_regex: "[a-f]-batch-.*", min: 0, max: 9}

  # The built-in provider's --nodes and --node-group-auto-discovery values work as they are.
  - "0:4:https://www.googleapis.com/compute/v1/projects/acme/zones/us-central1-b/instanceGroups/gpu"
  - "mig:namePrefix=spot-,min=0,max=100"
