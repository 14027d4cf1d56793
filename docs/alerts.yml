# Example Prometheus alerts for `pinsnoop attach --listen`. List this file under rule_files.
groups:
  - name: pinsnoop
    rules:
      - alert: CarriersStarved
        expr: rate(pinsnoop_all_carriers_held_seconds_total[5m]) > 0.05
        for: 5m
        labels:
          severity: page
        annotations:
          summary: >-
            Pins hold every carrier of {{ $labels.instance }} for
            {{ $value | humanizePercentage }} of the time.

      - alert: TaskStuckOnCarrier
        expr: pinsnoop_longest_ongoing_pin_seconds > 30
        labels:
          severity: page
        annotations:
          summary: >-
            A task has held a carrier of {{ $labels.instance }} for
            {{ $value | humanizeDuration }}. Run pinsnoop snapshot on it.

      - alert: SitePinsOften
        expr: rate(pinsnoop_site_pinned_seconds_total[10m]) > 0.25
        for: 10m
        labels:
          severity: ticket
        annotations:
          summary: >-
            {{ $labels.reason }} pins in {{ $labels.function }} (site {{ $labels.site }}) hold
            {{ $value | printf "%.2f" }} carriers of {{ $labels.instance }} on average.

      - alert: PinsnoopLosesPins
        expr: increase(pinsnoop_lost_total{kind="pins"}[10m]) > 0
        labels:
          severity: ticket
        annotations:
          summary: >-
            The tracer on {{ $labels.instance }} cannot keep up, so its counts of pins are too low.
            Raise --threshold.
