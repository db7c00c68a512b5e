# Prometheus alert rules. They assume a scrape job named adstate.
groups:
  - name: adstate
    rules:
      - alert: AdstateDown
        expr: up{job="adstate"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer scrapes."}
      - alert: AdstateStoreDown
        expr: adstate_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Store {{ $labels.store }} is down, so its applications answer 503."}
      - alert: AdstateWithdrawalLost
        expr: increase(adstate_identity_withdrawals_total{outcome="failed"}[10m]) > 0
        labels: {severity: critical}
        annotations: {summary: "An opt-out reached neither the store nor the journal."}
      - alert: AdstateWithdrawalsWaiting
        expr: adstate_identity_journal_entries{state="due"} > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Opt-outs are only in this node's journal. Keep its data folder until they are stored."}
      - alert: AdstateServerErrors
        expr: >
          sum without (class) (rate(adstate_http_responses_total{class="5xx"}[5m]))
          / sum without (class) (rate(adstate_http_responses_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Over 1% of responses on the {{ $labels.port }} port are 5xx."}
      - alert: AdstateShedding
        expr: rate(adstate_http_shed_total[5m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The event loops are behind. Add cores or nodes."}
      - alert: AdstateAdsEvicted
        expr: rate(adstate_cache_reads_total{outcome="evicted"}[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Entries of {{ $labels.application }} are evicted before they are read. Raise max_bytes."}
      - alert: AdstateWritesRefused
        expr: >
          sum without (outcome, caller) (rate(adstate_cache_writes_total{outcome!~"stored|duplicate|conflict"}[10m]))
          / sum without (outcome, caller) (rate(adstate_cache_writes_total[10m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 1% of writes to {{ $labels.application }} are refused."}
      - alert: AdstateDiskFilling
        expr: predict_linear(adstate_disk_free_bytes[6h], 86400) < 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "The disk of store {{ $labels.store }} will be full within a day."}
      - alert: AdstateLocationUnknown
        expr: >
          sum without (decision, reason) (rate(adstate_identity_decisions_total{reason="unknown_location"}[10m]))
          / sum without (decision, reason) (rate(adstate_identity_decisions_total[10m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 20% of readers have no location, and so get no ID. Check identity.geo."}
