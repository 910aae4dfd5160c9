# Prometheus alert rules. Scrape each line's [web] address under the job name "tilegate".
groups:
  - name: tilegate
    rules:
      - alert: TilegateDown
        expr: up{job="tilegate"} == 0 or tilegate_up == 0
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer, so parts may pass unseen"}
      - alert: TilegateFault
        expr: tilegate_fault == 1
        for: 15s
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} is in error: {{ $labels.fault }}"}
      - alert: TilegateAlarm
        expr: tilegate_alarm == 1
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has the alarm {{ $labels.alarm }}"}
      - alert: TilegatePartsNotInspected
        expr: >
          sum without (outcome) (rate(tilegate_parts_total{outcome="not_inspected"}[10m]))
          > 0.02 * sum without (outcome) (rate(tilegate_parts_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} leaves over 2% of parts uninspected"}
      - alert: TilegateLowYield
        expr: >
          sum without (outcome) (rate(tilegate_parts_total{outcome="passed"}[15m]))
          < 0.85 * sum without (outcome) (rate(tilegate_parts_total{outcome!="not_inspected"}[15m]))
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} passes under 85% of its parts"}
      - alert: TilegateProcessesDying
        expr: increase(tilegate_processes_lost_total[1h]) > 5
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} keeps losing its {{ $labels.role }} process"}
      - alert: TilegateDiskLow
        expr: tilegate_disk_free_bytes < 2e9
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has under 2 GB free, so old images are going early"}
