# For `promtool test rules`. Each alert fires for its trouble, and none for a healthy server.
rule_files: [../../deploy/alerts.yaml]
tests:
  - name: healthy
    interval: 1m
    input_series:
      - {series: 'migscaler_ready{instance="a"}', values: 1x130}
      - {series: 'migscaler_ready{instance="b"}', values: 0x130}
      - {series: 'migscaler_state_age_seconds{instance="a"}', values: 4x130}
      - {series: 'migscaler_group_unreadable{instance="a", group="g"}', values: 0x60 1x3 0x70}
      - {series: migscaler_idle_entries, values: 0x130}
      - {series: 'migscaler_calls_total{method="NodeGroupDeleteNodes", code="OK"}', values: 0+9x130}
      - {series: 'migscaler_calls_total{method="NodeGroupDeleteNodes", code="UNAVAILABLE"}', values: _x20 1x40 2x70}
      - {series: 'migscaler_calls_total{instance="a", method="Refresh", code="OK"}', values: 0+6x130}
      - {series: 'migscaler_calls_total{instance="b", method="Refresh", code="OK"}', values: 0x130}
      - {series: migscaler_abandoned_deletions_total, values: 0x130}
      - {series: 'migscaler_group_errors{group="g", class="other"}', values: 0x50 1 0x80}
      - {series: 'migscaler_group_failures_total{group="g", class="other"}', values: 0x50 1x81}
      - {series: 'migscaler_group_creation_failures_total{group="g", cause="other"}', values: 0x50 1x81}
      - {series: 'migscaler_group_creation_failures_total{group="g", cause="quota"}', values: 0x130}
      - {series: 'migscaler_group_creation_failures_total{group="g", cause="stock_out"}', values: 0x130}
      - {series: 'migscaler_group_target_size{group="fixed"}', values: 3x130}
      - {series: 'migscaler_group_min_size{group="fixed"}', values: 3x130}
      - {series: 'migscaler_group_max_size{group="fixed"}', values: 3x130}
      - {series: 'migscaler_gce_throttled_total{by="api"}', values: 7x130}
      - {series: 'migscaler_quota_usage{metric="CPUS"}', values: 16x60 24x10 16x60}
      - {series: 'migscaler_quota_limit{metric="CPUS"}', values: 24x130}
      - {series: 'migscaler_signal_up{entry="e", signal="s"}', values: 1x130}
      - {series: 'migscaler_certificate_expiry_timestamp_seconds{certificate="ca"}', values: 9000000x130}
      - {series: migscaler_cluster_up, values: 1x60 0x3 1x70}
      - {series: migscaler_cluster_warnings, values: 0x60 1x10 0x60}
      - {series: 'migscaler_group_left_alone{group="g"}', values: 0x60 1x5 0x65}
      - {series: 'migscaler_group_withheld{group="g"}', values: 0x60 1x10 0x60}
      - {series: 'migscaler_replacing_halted{pool="p"}', values: 0x130}
      - {series: 'migscaler_reload_failing{what="prices"}', values: 0x130}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 2h, exp_samples: []}

  - name: one trouble of each kind
    interval: 1m
    input_series:
      - {series: 'migscaler_ready{instance="a"}', values: 0x130}
      - {series: 'migscaler_state_age_seconds{instance="a"}', values: 0+60x130}
      - {series: 'migscaler_group_unreadable{instance="a", group="in-the-outage"}', values: 1x130}
      - {series: 'migscaler_group_unreadable{instance="b", group="g"}', values: 1x130}
      - {series: migscaler_idle_entries, values: 1x130}
      - {series: 'migscaler_calls_total{method="NodeGroupDeleteNodes", code="UNAVAILABLE"}', values: 0+1x130}
      - {series: migscaler_abandoned_deletions_total, values: 0x100 1x30}
      - {series: 'migscaler_group_errors{group="g", class="other"}', values: 0x60 1x70}
      - {series: 'migscaler_group_target_size{group="g"}', values: 5x130}
      - {series: 'migscaler_group_min_size{group="g"}', values: 1x130}
      - {series: 'migscaler_group_max_size{group="g"}', values: 5x130}
      - {series: 'migscaler_gce_throttled_total{by="api"}', values: 0+1x130}
      - {series: 'migscaler_quota_usage{metric="CPUS"}', values: 20x130}
      - {series: 'migscaler_quota_limit{metric="CPUS"}', values: 24x130}
      - {series: 'migscaler_signal_up{entry="e", signal="s"}', values: 0x130}
      - {series: 'migscaler_certificate_expiry_timestamp_seconds{certificate="ca"}', values: 900000x130}
      - {series: 'migscaler_cluster_up{instance="a"}', values: 1x130}
      - {series: 'migscaler_cluster_up{instance="b"}', values: 0x130}
      - {series: migscaler_cluster_warnings, values: 2x130}
      - {series: 'migscaler_group_left_alone{group="g"}', values: 1x130}
      - {series: 'migscaler_group_withheld{group="g"}', values: 2x130}
      - {series: 'migscaler_replacing_halted{pool="p"}', values: 1x130}
      - {series: 'migscaler_reload_failing{what="prices"}', values: 1x130}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples:
          - {labels: '{alertname="MigscalerNotReady"}', value: 1}
          - {labels: '{alertname="MigscalerStateStale"}', value: 1}
          - {labels: '{alertname="MigscalerGroupUnreadable"}', value: 1}
          - {labels: '{alertname="MigscalerEntrySelectsNothing"}', value: 1}
          - {labels: '{alertname="MigscalerChangesFailing"}', value: 1}
          - {labels: '{alertname="MigscalerDeletionAbandoned"}', value: 1}
          - {labels: '{alertname="MigscalerCannotCreateVMs"}', value: 1}
          - {labels: '{alertname="MigscalerGroupAtMax"}', value: 1}
          - {labels: '{alertname="MigscalerQuotaNearlyUsed"}', value: 1}
          - {labels: '{alertname="MigscalerThrottled"}', value: 1}
          - {labels: '{alertname="MigscalerSignalDown"}', value: 1}
          - {labels: '{alertname="MigscalerClusterUnreadable"}', value: 1}
          - {labels: '{alertname="MigscalerClusterWarnings"}', value: 1}
          - {labels: '{alertname="MigscalerGroupLeftAlone"}', value: 1}
          - {labels: '{alertname="MigscalerVMsWithheld"}', value: 1}
          - {labels: '{alertname="MigscalerReplacingHalted"}', value: 1}
          - {labels: '{alertname="MigscalerCertificateExpiring"}', value: 1}
          - {labels: '{alertname="MigscalerReloadFailing"}', value: 1}

  # It tries again after 5, 10 and 20 minutes, then every 30.
  - name: failures at the pace of the autoscaler's backoff
    interval: 1m
    input_series:
      - {series: 'migscaler_calls_total{method="NodeGroupIncreaseSize", code="UNAVAILABLE"}', values: 1x4 2x9 3x19 4x29 5x29 6x29 7x29 8x99}
      - {series: 'migscaler_group_failures_total{group="g", class="other"}', values: 0 1x3 2x9 3x19 4x29 5x29 6x29 7x29 8x99}
    promql_expr_test:
      - expr: sum by (alertname) (count_over_time(ALERTS{alertstate="firing", alertname!="MigscalerNotReady"}[2h])) >= bool 120
        eval_time: 170m
        exp_samples:
          - {labels: '{alertname="MigscalerChangesFailing"}', value: 1}
          - {labels: '{alertname="MigscalerCannotCreateVMs"}', value: 1}
      - {expr: 'ALERTS{alertname!="MigscalerNotReady"}', eval_time: 200m, exp_samples: []}

  - name: a ready server that the autoscaler cannot reach
    interval: 1m
    input_series:
      - {series: migscaler_ready, values: 1x60}
      - {series: 'migscaler_calls_total{method="Refresh", code="OK"}', values: 0+6x20 120x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="MigscalerNotCalled"}', value: 1}]

  - name: a quota and a stock-out, each within a minute and once for two replicas
    interval: 1m
    input_series:
      - {series: migscaler_ready, values: 1x200}
      - {series: 'migscaler_group_creation_failures_total{instance="a", group="g", cause="quota"}', values: 0x59 3x140}
      - {series: 'migscaler_group_creation_failures_total{instance="b", group="g", cause="quota"}', values: 0x59 2x140}
      # One replica missed it, and the other was not scraped for a while, much later.
      - {series: 'migscaler_group_creation_failures_total{instance="a", group="h", cause="stock_out"}', values: 0x59 3x59 _x20 3x60}
      - {series: 'migscaler_group_creation_failures_total{instance="b", group="h", cause="stock_out"}', values: 0x200}
      # These had failed before their first scrape.
      - {series: 'migscaler_group_creation_failures_total{instance="a", group="new", cause="quota"}', values: _x60 1x140}
      - {series: 'migscaler_group_creation_failures_total{instance="a", group="new", cause="stock_out"}', values: _x60 1x140}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 59m, exp_samples: []}
      - expr: count by (alertname, group) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples: &firing
          - {labels: '{alertname="MigscalerQuotaExceeded", group="g"}', value: 1}
          - {labels: '{alertname="MigscalerOutOfStock", group="h"}', value: 1}
          - {labels: '{alertname="MigscalerQuotaExceeded", group="new"}', value: 1}
          - {labels: '{alertname="MigscalerOutOfStock", group="new"}', value: 1}
      - {expr: 'count by (alertname, group) (ALERTS)', eval_time: 95m, exp_samples: *firing}
      - {expr: 'count_over_time(ALERTS[95m])', eval_time: 200m, exp_samples: []}
