# Alerts for a Lockstep deployment that is scraped as the job `lockstep`.
# docs/reference/metrics.md describes the metrics. `lockstep status` names the orders and holds behind an alert.

groups:
  - name: lockstep
    rules:
      - alert: LockstepDown
        expr: up{job="lockstep"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: LockstepNatsDown
        expr: lockstep_nats_connected == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has no NATS; it stores writes and orders, and none go on"

      - alert: LockstepStoreDown
        expr: lockstep_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot use the store of {{ $labels.service }}"

      - alert: LockstepStalled
        expr: lockstep_stalls > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.instance }} cannot go on with some task; `lockstep status` says why"

      - alert: LockstepWarning
        expr: lockstep_warnings > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.instance }} has a warning in `lockstep status`"

      - alert: LockstepOutboxStuck
        expr: max by (service, collection) (lockstep_oldest_outbox_event_seconds) > 60
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.service }} has had unsent events of {{ $labels.collection }} for over a minute"

      - alert: LockstepErasureStuck
        expr: max by (service, collection) (lockstep_oldest_erasure_seconds) > 3600
        labels: { severity: warning }
        annotations:
          summary: "An erasure in {{ $labels.collection }} has been incomplete for over an hour"

      - alert: LockstepCaptureBehind
        expr: max by (service, collection) (lockstep_oldest_captured_change_seconds) > 60
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.service }} has not taken changes of {{ $labels.collection }} that are over a minute old"

      - alert: LockstepReplicaLagging
        expr: max by (service, collection) (lockstep_replica_lag) > 1000
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.service }} is {{ $value }} events behind in {{ $labels.collection }}"

      - alert: LockstepEventsParked
        expr: max by (service, collection) (lockstep_replica_parked) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.service }} has events of {{ $labels.collection }} that wait for a missing version"

      - alert: LockstepDeadLetters
        expr: max by (service, collection) (lockstep_dead_letters) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.service }} has {{ $value }} events of {{ $labels.collection }} that it cannot apply"

      - alert: LockstepReplicaDiverged
        expr: max by (service, collection) (lockstep_replica_diverged) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.service }} disagrees with the owner of {{ $labels.collection }} on {{ $value }} keys"

      # An order passes through these states in milliseconds, unless a participant does not answer.
      - alert: LockstepOrderStuck
        expr: max by (service, state) (lockstep_oldest_order_seconds{state!~"held|pending"}) > 60
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.service }} has orders that stay {{ $labels.state }}"

      # Set this above the longest `ttl` that clients use.
      - alert: LockstepHoldStuck
        expr: max by (service) (lockstep_oldest_hold_seconds) > 1800
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.service }} has held units for {{ $value | humanizeDuration }}"

      - alert: LockstepHoldOrphaned
        expr: sum by (service) (increase(lockstep_turns_total{outcome="orphaned"}[5m])) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.service }} holds units for an order that the coordinator does not know"

      - alert: LockstepContradiction
        expr: sum by (service) (increase(lockstep_turns_total{outcome="contradicted"}[5m])) > 0
        labels: { severity: critical }
        annotations:
          summary: "a decision contradicts a hold, as seen by {{ $labels.service }}"

      - alert: LockstepOrdersDisputed
        expr: max by (service, cause) (lockstep_orders_disputed) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.service }} has {{ $value }} {{ $labels.cause }} orders that wait for an operator"

      - alert: LockstepWrongDatabase
        expr: max by (service) (lockstep_database_mismatches) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.service }} and a peer disagree on which database one of them has"

      - alert: LockstepGoneBack
        expr: max by (service) (lockstep_gone_back) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.service }} is fenced, since its database has lost commits"

      - alert: LockstepUnsettled
        expr: max by (service) (lockstep_unsettled) > 0
        labels: { severity: warning }
        annotations:
          summary: "A recovery of {{ $labels.service }} has left something to settle"

      - alert: LockstepOverloaded
        expr: sum by (instance) (rate(lockstep_http_requests_total{status="503", route!="checkReadiness"}[5m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps answering 503"
