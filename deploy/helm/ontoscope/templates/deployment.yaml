{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tlsSecret) -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "ontoscope.metadata" . | nindent 2 }}
spec:
  # A home has one server.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "ontoscope.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "ontoscope.selector" . | nindent 8 }}
      annotations:
        # New settings may name a new token, which only a new pod has.
        checksum/settings: {{ include "ontoscope.settings" . | sha256sum | quote }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      automountServiceAccountToken: {{ .Values.kubernetesRole.create }}
      enableServiceLinks: false
      # The pod's pause process then reaps the children of a part that has died.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: 60
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # A link and not a mount, so that the home can be moved away for a restore.
        - name: link-settings
          {{- include "ontoscope.container" . | nindent 10 }}
          command: [sh, -c, "mkdir -p /data/home /data/user && ln -sf /etc/ontoscope/ontoscope.toml /data/home/"]
      containers:
        - name: ontoscope
          {{- include "ontoscope.container" . | nindent 10 }}
          envFrom:
            - secretRef: {name: {{ .Values.secret | quote }}}
          env:
            - {name: ONTOSCOPE_HOME, value: /data/home}
            # For libraries' caches.
            - {name: HOME, value: /data/user}
            - name: METRICS_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ .Values.secret | quote }}, key: METRICS_TOKEN}
          ports:
            - {name: web, containerPort: 3001}
            - {name: grpc, containerPort: 4317}
          {{- if .Values.stopped }}
          command: [sleep, infinity]
          {{- else }}
          command: [ontoscope, up, --port, "3000", --web-port, "3001", --web-host, 0.0.0.0]
          startupProbe:
            httpGet: {path: /sign-in, port: web, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          # Not /health: a server that is behind with its work must still take alerts.
          readinessProbe:
            httpGet: {path: /sign-in, port: web, scheme: {{ $scheme }}}
            timeoutSeconds: 10
          # `up` restarts its own parts, so this waits ten minutes. An httpGet would show the token to whoever sees pods.
          livenessProbe:
            exec:
              command:
                - python
                - -c
                - |
                  import os, ssl, urllib.request
                  # The certificate is for the Service's name, and this never leaves the pod.
                  tls = ssl.create_default_context()
                  tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
                  client = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
                  client.addheaders = [("Authorization", "Bearer " + os.environ["METRICS_TOKEN"].strip())]
                  client.open("{{ lower $scheme }}://127.0.0.1:3001/health", timeout=15)
            periodSeconds: 30
            timeoutSeconds: 20
            failureThreshold: 20
          {{- end }}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: {{ .Values.volume.existingClaim | default .Release.Name | quote }}}
        - {name: tmp, emptyDir: {}}
        - name: settings
          configMap: {name: {{ .Release.Name | quote }}}
        {{- if .Values.tlsSecret }}
        - name: tls
          secret: {secretName: {{ .Values.tlsSecret | quote }}}
        {{- end }}
