# Example alerts on heapfleet's /metrics. docs/prometheus.md explains the series; alerts_test.yml tests these rules.
groups:
  - name: heapfleet-services
    rules:
      - alert: HeapLeak
        # 1 KiB/s is 84 MiB a day. The wait lets a cache finish filling.
        expr: heapfleet_leak_bytes_per_second / heapfleet_leaking_instances > 1024
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} {{ $labels.version }} leaks {{ $value | humanize1024 }}B/s on each affected instance"
          description: "`heapfleet leaks` names the functions."

      - alert: HeapLargerThanYesterday
        expr: |
          sum by (service) (heapfleet_live_bytes) / sum by (service) (heapfleet_running_instances)
            > 1.5 * sum by (service) (heapfleet_live_bytes offset 1d)
                  / sum by (service) (heapfleet_running_instances offset 1d)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} holds {{ $value | humanize1024 }}B an instance, over 50% more than a day ago"
          description: "`heapfleet compare` says where, and whether the change is real."

      - alert: HeapfleetInstancesLost
        expr: heapfleet_lost_instances > heapfleet_running_instances
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Most instances of {{ $labels.service }} {{ $labels.version }} fell silent without exiting"

  - name: heapfleet-server
    rules:
      - alert: HeapfleetDown
        expr: up{job="heapfleet"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"

      - alert: HeapfleetPushesFailing
        expr: |
          sum by (instance) (rate(heapfleet_server_pushes_total{outcome=~"refused|unavailable"}[5m]))
            / sum by (instance) (rate(heapfleet_server_pushes_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} turns away {{ $value | humanizePercentage }} of pushes"

      - alert: HeapfleetCommitsSlow
        expr: histogram_quantile(0.99, rate(heapfleet_server_commit_duration_seconds_bucket[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Commits on {{ $labels.instance }} take over a second"

      - alert: HeapfleetDiskFilling
        expr: predict_linear(heapfleet_server_store_available_bytes[6h], 86400) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} will be full within a day"

      - alert: HeapfleetReleasesOmitted
        expr: heapfleet_server_omitted_releases > 0
        for: 2h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} releases have no series on {{ $labels.instance }}, so no alert covers them"

      - alert: HeapfleetPartitionsMisreported
        expr: sum(max by (partitions) (heapfleet_server_reported_partitions)) != 64
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The cluster's servers report {{ $value }} of 64 partitions, so sums over them are wrong"
          description: "Fewer: a partition has no server that is caught up. More: lists of `--partitions` overlap in part."
