apiVersion: v1
kind: ConfigMap
metadata: {{- include "ontoscope.metadata" . | nindent 2 }}
data:
  ontoscope.toml: {{ include "ontoscope.settings" . | toJson }}
