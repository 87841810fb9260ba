# The Dagster UI has no login, so it is not here.
apiVersion: v1
kind: Service
metadata:
  {{- include "ontoscope.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "ontoscope.selector" . | nindent 4 }}
  ports:
    - {name: web, port: 3001, targetPort: web}
    - {name: grpc, port: 4317, targetPort: grpc}
