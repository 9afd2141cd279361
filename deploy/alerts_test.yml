# promtool test rules deploy/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 5m
tests:
  - name: a lasting leak fires; a cache that fills, a trickle and no leak do not
    interval: 5m
    input_series:
      - {series: 'heapfleet_leak_bytes_per_second{service="leaks",version="2"}', values: 6144x20}
      - {series: 'heapfleet_leaking_instances{service="leaks",version="2"}', values: 3x20}
      - {series: 'heapfleet_leak_bytes_per_second{service="warms",version="1"}', values: 900000x8 0x12}
      - {series: 'heapfleet_leaking_instances{service="warms",version="1"}', values: 3x8 0x12}
      - {series: 'heapfleet_leak_bytes_per_second{service="trickles",version="1"}', values: 6144x20}
      - {series: 'heapfleet_leaking_instances{service="trickles",version="1"}', values: 100x20}
    alert_rule_test:
      - {eval_time: 35m, alertname: HeapLeak}
      - eval_time: 70m
        alertname: HeapLeak
        exp_alerts:
          - exp_labels: {service: leaks, version: "2", severity: warning}
            exp_annotations:
              summary: leaks 2 leaks 2kiB/s on each affected instance
              description: "`heapfleet leaks` names the functions."

  - name: a heap that doubles fires, across releases; a fleet that doubles does not
    interval: 5m
    input_series:
      - {series: 'heapfleet_live_bytes{service="grows",version="1"}', values: 2097152x99}
      - {series: 'heapfleet_running_instances{service="grows",version="1"}', values: 2x99}
      - {series: 'heapfleet_live_bytes{service="grows",version="2"}', values: _x100 4194304x200}
      - {series: 'heapfleet_running_instances{service="grows",version="2"}', values: _x100 2x200}
      - {series: 'heapfleet_live_bytes{service="scales",version="1"}', values: 2097152x99 4194304x200}
      - {series: 'heapfleet_running_instances{service="scales",version="1"}', values: 2x99 4x200}
    alert_rule_test:
      - eval_time: 24h40m
        alertname: HeapLargerThanYesterday
        exp_alerts:
          - exp_labels: {service: grows, severity: warning}
            exp_annotations:
              summary: grows holds 2MiB an instance, over 50% more than a day ago
              description: "`heapfleet compare` says where, and whether the change is real."

  - name: a server in trouble fires, and a sound one does not
    interval: 1m
    input_series:
      - {series: 'heapfleet_lost_instances{service="cut",version="1"}', values: 9x130}
      - {series: 'heapfleet_running_instances{service="cut",version="1"}', values: 1x130}
      - {series: 'heapfleet_lost_instances{service="fine",version="1"}', values: 1x130}
      - {series: 'heapfleet_running_instances{service="fine",version="1"}', values: 9x130}
      - {series: 'up{job="heapfleet",instance="gone"}', values: 0x130}
      - {series: 'up{job="heapfleet",instance="good"}', values: 1x130}
      - {series: 'heapfleet_server_pushes_total{instance="bad",outcome="applied"}', values: 0+75x130}
      - {series: 'heapfleet_server_pushes_total{instance="bad",outcome="unavailable"}', values: 0+25x130}
      - {series: 'heapfleet_server_pushes_total{instance="good",outcome="applied"}', values: 0+99x130}
      - {series: 'heapfleet_server_pushes_total{instance="good",outcome="refused"}', values: 0+1x130}
      - {series: 'heapfleet_server_commit_duration_seconds_bucket{instance="bad",le="1"}', values: 0+50x130}
      - {series: 'heapfleet_server_commit_duration_seconds_bucket{instance="bad",le="5"}', values: 0+100x130}
      - {series: 'heapfleet_server_commit_duration_seconds_bucket{instance="bad",le="+Inf"}', values: 0+100x130}
      - {series: 'heapfleet_server_commit_duration_seconds_bucket{instance="good",le="1"}', values: 0+100x130}
      - {series: 'heapfleet_server_commit_duration_seconds_bucket{instance="good",le="+Inf"}', values: 0+100x130}
      - {series: 'heapfleet_server_store_available_bytes{instance="bad"}', values: 1000-1x130}
      - {series: 'heapfleet_server_store_available_bytes{instance="good"}', values: 10000-1x130}
      - {series: 'heapfleet_server_omitted_releases{instance="bad"}', values: 7x130}
      - {series: 'heapfleet_server_omitted_releases{instance="good"}', values: 0x130}
    alert_rule_test:
      - eval_time: 125m
        alertname: HeapfleetInstancesLost
        exp_alerts:
          - exp_labels: {service: cut, version: "1", severity: warning}
            exp_annotations: {summary: Most instances of cut 1 fell silent without exiting}
      - eval_time: 125m
        alertname: HeapfleetDown
        exp_alerts:
          - exp_labels: {job: heapfleet, instance: gone, severity: critical}
            exp_annotations: {summary: gone cannot be scraped}
      - eval_time: 125m
        alertname: HeapfleetPushesFailing
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: bad turns away 25% of pushes}
      - eval_time: 125m
        alertname: HeapfleetCommitsSlow
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: Commits on bad take over a second}
      - eval_time: 125m
        alertname: HeapfleetDiskFilling
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: The disk of bad will be full within a day}
      - eval_time: 125m
        alertname: HeapfleetReleasesOmitted
        exp_alerts:
          - exp_labels: {instance: bad, severity: info}
            exp_annotations: {summary: "7 releases have no series on bad, so no alert covers them"}

  - name: a partition that no server reports fires; replicas, and the loss of one, do not
    interval: 1m
    input_series:
      - {series: 'heapfleet_server_reported_partitions{instance="a",partitions="0-31"}', values: 32x60}
      - {series: 'heapfleet_server_reported_partitions{instance="b",partitions="32-63"}', values: 32x15 0x45}
      - {series: 'heapfleet_server_reported_partitions{instance="c",partitions="32-63"}', values: 32x30 0x30}
    alert_rule_test:
      - {eval_time: 14m, alertname: HeapfleetPartitionsMisreported, exp_alerts: []}
      - {eval_time: 29m, alertname: HeapfleetPartitionsMisreported, exp_alerts: []}
      - eval_time: 50m
        alertname: HeapfleetPartitionsMisreported
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The cluster's servers report 32 of 64 partitions, so sums over them are wrong"
              description: "Fewer: a partition has no server that is caught up. More: lists of `--partitions` overlap in part."
