# See docs/how-to/run-on-kubernetes.md.

# Required. Build it from deploy/Dockerfile.
image: ""
imagePullSecrets: []

# The text of ontoscope.toml. The chart adds [server], and [self_telemetry] if it is not here.
settings: |
  [tenants.main]
  token_env = "MAIN_TOKEN"
  retention_days = 30

# A Secret of yours, whose keys become environment variables. It needs METRICS_TOKEN, and those that the settings name.
secret: ontoscope

# A Secret of the type kubernetes.io/tls, for the web app and gRPC. Without it, both are plain.
tlsSecret: ""

service:
  type: ClusterIP
  annotations: {}

volume:
  size: 50Gi
  # By default, the cluster's own. It must not be a network file system, which SQLite cannot use.
  storageClass: ""
  # A claim of yours, in place of a new one.
  existingClaim: ""

# The right to list and watch this cluster's objects.
kubernetesRole:
  create: false
  # Ontoscope asks only for their metadata, but the right covers their values too.
  secrets: false

resources:
  requests: {cpu: "1", memory: 4Gi}

nodeSelector: {}
tolerations: []

# Keeps the pod and its volume, but stops the server. It is for restoring a backup.
stopped: false
