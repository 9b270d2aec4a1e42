{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "scaleguard.metadata" . | nindent 2 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "scaleguard.selector" . | nindent 6 }}
  endpoints:
    # honorLabels keeps a finding's namespace, where the pod's would replace it.
    - {port: health, path: /metrics, honorLabels: true}
{{- end }}
{{- if .Values.monitoring.alerts }}
{{- $job := printf "{job=%q}" .Release.Name }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "scaleguard.metadata" . | nindent 2 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: scaleguard
      rules:
        - alert: ScaleguardDown
          expr: absent(up{{ $job }} == 1)
          for: 5m
          labels: {severity: {{ eq .Values.webhook.failurePolicy "Fail" | ternary "critical" "warning" }}}
          annotations: {summary: No scaleguard replica answers.}
        {{- if eq .Values.mode "enforce" }}
        - alert: ScaleguardNotEnforcing
          expr: >-
            min(scaleguard_enforcing{{ $job }}) == 0
            or sum(rate(apiserver_admission_webhook_fail_open_count{name="validate.scaleguard.dev"}[10m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "scaleguard should enforce, but its policy does not, or the API server cannot call it."}
        {{- end }}
        - alert: ScaleguardNotJudging
          expr: sum(rate(scaleguard_reviews_total{job={{ quote .Release.Name }}, verdict="not_judged"}[10m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations: {summary: scaleguard admits writes that it could not check.}
        - alert: ScaleguardCacheStale
          expr: scaleguard_cache_age_seconds{{ $job }} > 300
          for: 5m
          labels: {severity: warning}
          annotations: {summary: A watch of the API server is broken or silent.}
        - alert: ScaleguardCertificateExpiring
          expr: (scaleguard_certificate_expiry_timestamp_seconds{{ $job }} > 0) - time() < 7 * 86400
          for: 1h
          labels: {severity: warning}
          annotations: {summary: The webhook's certificate expires within a week.}
        - alert: ScaleguardReloadFailed
          expr: scaleguard_reload_failed{{ $job }} == 1
          for: 10m
          labels: {severity: warning}
          annotations: {summary: "A new policy or certificate is unusable, so the previous one still serves."}
        - alert: ScaleguardAuditStale
          expr: time() - max(scaleguard_audit_last_run_timestamp_seconds{{ $job }}) > 86400
          for: 1h
          labels: {severity: warning}
          annotations: {summary: No replica has audited the cluster for a day.}
        - alert: ScaleguardScalingLimited
          expr: sum by (budget, namespace) (rate(scaleguard_scale_ups_limited_total{job={{ quote .Release.Name }}, verdict="cut"}[5m])) > 0
          for: 10m
          labels: {severity: warning}
          annotations: {summary: "A budget is full, and holds back a workload that needs more replicas."}
        {{- $available := printf "max by (budget) (scaleguard_budget_capacity%s - scaleguard_budget_reserved%s)" $job $job }}
        {{- $inUse := printf "max by (budget) (scaleguard_budget_in_use%s)" $job }}
        - alert: ScaleguardBudgetNearlyFull
          expr: >-
            {{ $inUse }} > 0.9 * {{ $available }}
            and max by (budget) (scaleguard_budget_claimed{{ $job }}) > {{ $available }}
            {{- if and .Values.webhook.limitScaling (eq .Values.mode "enforce") }}
            unless (max by (budget) (scaleguard_budget_limits_scaling{{ $job }}) == 1 and {{ $inUse }} <= {{ $available }})
            {{- end }}
          for: 2m
          labels: {severity: warning}
          annotations: {summary: "An overcommitted budget is over 90% in use, and nothing holds it within its capacity."}
        # From kube-state-metrics. resets() counts the falls, and the other changes are rises.
        - alert: HorizontalPodAutoscalerFlapping
          expr: >-
            resets(kube_horizontalpodautoscaler_status_desired_replicas[1h]) >= 4
            and changes(kube_horizontalpodautoscaler_status_desired_replicas[1h])
            - resets(kube_horizontalpodautoscaler_status_desired_replicas[1h]) >= 4
          for: 15m
          labels: {severity: warning}
          annotations: {summary: An HPA scaled up and down at least four times each within an hour.}
{{- end }}
