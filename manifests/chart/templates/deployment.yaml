{{- $self := eq .Values.certificates.source "self" -}}
{{- $image := .Values.image -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "scaleguard.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "scaleguard.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "scaleguard.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with index $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "scaleguard.selector" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: scaleguard
          {{- if $image.digest }}
          image: {{ $image.repository }}@{{ $image.digest }}
          {{- else }}
          image: {{ $image.repository }}:{{ $image.tag | default .Chart.AppVersion }}
          {{- end }}
          imagePullPolicy: {{ $image.pullPolicy }}
          args:
            - serve
            - --listen={{ .Values.listenAddress }}:{{ .Values.ports.https }}
            - --health-listen={{ .Values.listenAddress }}:{{ .Values.ports.health }}
            - --policy=/etc/scaleguard/policy/policy.yaml
            {{- if .Values.baseline }}
            - --baseline=/etc/scaleguard/policy/baseline.json
            {{- end }}
            - --namespace={{ .Release.Namespace }}
            - --lease={{ .Release.Name }}
            - --audit-interval={{ .Values.auditInterval }}
            {{- if not .Values.policyReports }}
            - --no-policy-reports
            {{- end }}
            {{- if not .Values.readConfigMaps }}
            - --no-config-maps
            {{- end }}
            {{- if $self }}
            - --tls-secret={{ include "scaleguard.secret" . }}
            - --tls-host={{ include "scaleguard.host" . }}
            - --tls-lifetime={{ .Values.certificates.lifetime }}
            - --webhook-config={{ .Release.Name }}
            {{- if .Values.webhook.limitScaling }}
            - --mutating-webhook-config={{ .Release.Name }}
            {{- end }}
            {{- else }}
            - --tls-cert=/etc/scaleguard/tls/tls.crt
            - --tls-key=/etc/scaleguard/tls/tls.key
            {{- end }}
            {{- if .Values.certificates.clientCaConfigMap }}
            - --client-ca=/etc/scaleguard/client-ca/ca.crt
            {{- end }}
            {{- with .Values.usage.prometheusUrl }}
            - {{ printf "--prometheus-url=%s" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: https, containerPort: {{ .Values.ports.https }}}
            - {name: health, containerPort: {{ .Values.ports.health }}}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # No subPath: the kubelet would never update the file.
          volumeMounts:
            - {name: policy, mountPath: /etc/scaleguard/policy, readOnly: true}
            {{- if not $self }}
            - {name: tls, mountPath: /etc/scaleguard/tls, readOnly: true}
            {{- end }}
            {{- if .Values.certificates.clientCaConfigMap }}
            - {name: client-ca, mountPath: /etc/scaleguard/client-ca, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- with .Values.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
        - {name: policy, configMap: {name: {{ .Release.Name }}}}
        {{- if not $self }}
        - {name: tls, secret: {secretName: {{ include "scaleguard.secret" . }}}}
        {{- end }}
        {{- with .Values.certificates.clientCaConfigMap }}
        - {name: client-ca, configMap: {name: {{ . }}}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "scaleguard.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "scaleguard.selector" . | nindent 6 }}
