# For `promtool test rules`: each alert fires for the sick instance, and not for the healthy one.
rule_files:
  - ../../docs/alerts.yml

tests:
  - interval: 1m
    input_series:
      - series: pinsnoop_findings{instance="sick",kind="deadlock",severity="hung"}
        values: 0 1x29
      - series: pinsnoop_findings{instance="healthy",kind="deadlock",severity="hung"}
        values: 0x30
      - series: pinsnoop_findings{instance="sick",kind="saturated",severity="starved"}
        values: 0 1x29
      - series: pinsnoop_findings{instance="healthy",kind="pins",severity="pinned"}
        values: 1x30
      - series: pinsnoop_findings{instance="sick",kind="pool_exhausted",severity="blocked"}
        values: 0 1x29
      - series: pinsnoop_findings{instance="healthy",kind="lock_queue",severity="blocked"}
        values: 0x7 1x2 0x19
      - series: pinsnoop_resource_waiting_tasks{instance="sick",kind="pool",resource="HikariCP"}
        values: 0 212x29
      - series: pinsnoop_resource_waiting_tasks{instance="healthy",kind="condition",resource="jobs"}
        values: 5000x30
      - series: pinsnoop_all_carriers_held_seconds_total{instance="sick"}
        values: 0+12x30
      - series: pinsnoop_all_carriers_held_seconds_total{instance="healthy"}
        values: 0+1x30
      - series: pinsnoop_longest_ongoing_pin_seconds{instance="sick"}
        values: 0 0+60x29
      - series: pinsnoop_longest_ongoing_pin_seconds{instance="healthy"}
        values: 0.5+0x30
      - series: >-
          pinsnoop_site_pinned_seconds_total{instance="sick",site="9f2c41d0",reason="MONITOR",function="shop.Gateway.backOff"}
        values: 0+30x30
      - series: pinsnoop_site_pinned_seconds_total{instance="healthy",site="other"}
        values: 0+3x30
      - series: pinsnoop_lost_total{instance="sick",kind="pins"}
        values: 0+5x30
      - series: pinsnoop_lost_total{instance="healthy",kind="pins"}
        values: 7+0x30

    alert_rule_test:
      - alertname: ServiceHung
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: sick, kind: deadlock, severity: page}
            exp_annotations:
              summary: sick is hung (deadlock). Run pinsnoop snapshot on it before you restart it.
      - alertname: TasksStarved
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: sick, kind: saturated, severity: page}
            exp_annotations:
              summary: Tasks of sick get no carrier (saturated). Run pinsnoop snapshot on it.
      - alertname: TasksBlocked
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: sick, kind: pool_exhausted, severity: page}
            exp_annotations:
              summary: Tasks of sick are blocked (pool_exhausted). Run pinsnoop snapshot on it.
      - alertname: LongQueueForResource
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: sick, kind: pool, resource: HikariCP, severity: ticket}
            exp_annotations:
              summary: 212 tasks of sick wait for HikariCP.
      - alertname: CarriersStarved
        eval_time: 3m
      - alertname: CarriersStarved
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: sick, severity: page}
            exp_annotations:
              summary: Pins hold every carrier of sick for 20% of the time.
      - alertname: TaskStuckOnCarrier
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: sick, severity: page}
            exp_annotations:
              summary: A task has held a carrier of sick for 1m 0s. Run pinsnoop snapshot on it.
      - alertname: SitePinsOften
        eval_time: 25m
        exp_alerts:
          - exp_labels:
              instance: sick
              severity: ticket
              site: 9f2c41d0
              reason: MONITOR
              function: shop.Gateway.backOff
            exp_annotations:
              summary: >-
                MONITOR pins in shop.Gateway.backOff (site 9f2c41d0) hold 0.50 carriers of sick on
                average.
      - alertname: PinsnoopLosesPins
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: sick, kind: pins, severity: ticket}
            exp_annotations:
              summary: >-
                The tracer on sick cannot keep up, so its counts of pins are too low. Raise
                --threshold.
