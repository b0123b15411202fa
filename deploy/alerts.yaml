# Prometheus alerting rules for migscaler. docs/operations.md says what to do about each.
groups:
  - name: migscaler
    rules:
      - alert: MigscalerNotReady
        expr: absent(migscaler_ready == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No migscaler is ready, so the cluster cannot scale.

      - alert: MigscalerNotCalled
        # Every loop begins with Refresh. This is how a refused or expired client certificate shows.
        expr: sum(rate(migscaler_calls_total{method="Refresh", code="OK"}[5m])) == 0 and max(migscaler_ready) == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The autoscaler is not calling migscaler, so the cluster cannot scale.

      - alert: MigscalerStateStale
        expr: migscaler_state_age_seconds > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Compute Engine cannot be read; replies come from an old state.

      - alert: MigscalerGroupUnreadable
        # In an outage every group is unreadable, and the alert above says so once.
        expr: max by (group) (migscaler_group_unreadable unless on (instance) migscaler_state_age_seconds > 120) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The members or template of {{ $labels.group }} cannot be read."

      - alert: MigscalerEntrySelectsNothing
        expr: max(migscaler_idle_entries) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: An entry of node_groups selects no MIG.

      - alert: MigscalerChangesFailing
        # The autoscaler backs off to one try in 30 minutes. The second half clears the alert sooner.
        expr: |
          sum by (method) (increase(migscaler_calls_total{method=~"NodeGroup(IncreaseSize|DeleteNodes|DecreaseTargetSize)", code!="OK"}[2h])) > 2.5
          and sum by (method) (increase(migscaler_calls_total{code!="OK"}[40m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.method }} keeps failing."

      - alert: MigscalerDeletionAbandoned
        expr: sum(increase(migscaler_abandoned_deletions_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A drained node's VM could not be deleted and is still billed.

      - alert: MigscalerOutOfStock
        # Fires at the first failure, and holds through the autoscaler's longest backoff. increase()
        # misses what a new series had counted before its first scrape, so the second half finds that.
        expr: |
          max by (group) (
            increase(migscaler_group_creation_failures_total{cause="stock_out"}[40m]) > 0
            or migscaler_group_creation_failures_total{cause="stock_out"} > 0
              unless last_over_time(migscaler_group_creation_failures_total{cause="stock_out"}[1h] offset 40m)
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} could not get VMs, since its zone is out of stock."

      - alert: MigscalerQuotaExceeded
        expr: |
          max by (group) (
            increase(migscaler_group_creation_failures_total{cause="quota"}[40m]) > 0
            or migscaler_group_creation_failures_total{cause="quota"} > 0
              unless last_over_time(migscaler_group_creation_failures_total{cause="quota"}[1h] offset 40m)
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} could not get VMs, since a quota is used up."

      - alert: MigscalerCannotCreateVMs
        # 40 minutes outlast the autoscaler's longest backoff. The gauge has those it cannot clear.
        expr: max by (group, class) (increase(migscaler_group_failures_total[40m]) > 0 or migscaler_group_errors > 0)
        for: 45m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} keeps failing to get VMs."

      - alert: MigscalerQuotaNearlyUsed
        expr: max by (project, region, metric) (migscaler_quota_usage / (migscaler_quota_limit > 0)) > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The quota {{ $labels.metric }} of {{ $labels.project }} in {{ $labels.region }} is over 80 % used."

      - alert: MigscalerGroupAtMax
        expr: max by (group) (migscaler_group_target_size >= migscaler_group_max_size > migscaler_group_min_size)
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.group }} has been at its max for an hour."

      - alert: MigscalerThrottled
        expr: sum by (by) (rate(migscaler_gce_throttled_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Calls to Compute Engine are throttled by the {{ $labels.by }}."

      - alert: MigscalerSignalDown
        expr: max by (entry, signal) (migscaler_signal_up == bool 0) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Signal {{ $labels.signal }} of {{ $labels.entry }} has no reading."

      - alert: MigscalerClusterUnreadable
        expr: migscaler_cluster_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The cluster's Nodes cannot be read, so new ones are neither matched nor labelled.

      - alert: MigscalerGroupLeftAlone
        expr: max by (group) (migscaler_group_left_alone) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No VM of {{ $labels.group }} is a node of this cluster, so it does not scale.

      - alert: MigscalerVMsWithheld
        expr: max by (group) (migscaler_group_withheld) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Some VMs of {{ $labels.group }} cannot be tied to one Node, and are kept.

      - alert: MigscalerReplacingHalted
        expr: max by (pool) (migscaler_replacing_halted) == 1
        labels: {severity: warning}
        annotations:
          summary: New nodes do not become Ready, so the old ones are not being replaced.

      - alert: MigscalerClusterWarnings
        expr: max(migscaler_cluster_warnings) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Nodes disagree with their group, or a write to the cluster keeps failing.

      - alert: MigscalerCertificateExpiring
        expr: min by (certificate) (migscaler_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.certificate }} certificate expires within 14 days."

      - alert: MigscalerReloadFailing
        expr: max by (what) (migscaler_reload_failing) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.what }} on disk cannot be loaded; a restart would fail."
