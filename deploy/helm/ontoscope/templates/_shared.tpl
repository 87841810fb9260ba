{{- define "ontoscope.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "ontoscope.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "ontoscope.selector" . | nindent 2 }}
{{- end }}

{{- define "ontoscope.settings" -}}
{{- if regexMatch `(?m)^\s*\[\s*(server|cluster)\b` .Values.settings }}
  {{- fail "take [server] and [cluster] out of `settings`: the chart runs one server, and sets its ports and TLS" }}
{{- end }}
{{- .Values.settings }}
{{- if not (regexMatch `(?m)^\s*\[\s*self_telemetry\b` .Values.settings) }}

[self_telemetry]
token_env = "METRICS_TOKEN"
{{- else if not (regexMatch `(?m)^\s*token_env\s*=\s*.METRICS_TOKEN\b` .Values.settings) }}
  {{- fail "add token_env = \"METRICS_TOKEN\" to [self_telemetry] in `settings`: the liveness probe uses it" }}
{{- end }}

[server]
grpc_port = 4317
{{- if .Values.tlsSecret }}
tls = { certificate = "/etc/ontoscope-tls/tls.crt", key = "/etc/ontoscope-tls/tls.key" }
{{- end }}
{{- end }}

{{- define "ontoscope.container" -}}
image: {{ required "set `image` to one built from deploy/Dockerfile" .Values.image | quote }}
resources: {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: data, mountPath: /data}
  - {name: tmp, mountPath: /tmp}
  - {name: settings, mountPath: /etc/ontoscope, readOnly: true}
  {{- if .Values.tlsSecret }}
  - {name: tls, mountPath: /etc/ontoscope-tls, readOnly: true}
  {{- end }}
{{- end }}
