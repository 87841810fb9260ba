# What Ontoscope needs to watch a cluster. It can read, and change nothing.
apiVersion: v1
kind: ServiceAccount
metadata: {name: ontoscope, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: ontoscope}
rules:
  - apiGroups: [""]
    resources:
      - configmaps
      - events
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - resourcequotas
      - serviceaccounts
      - services
    verbs: [list, watch]
  - {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingressclasses, ingresses, networkpolicies], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
  # Ontoscope asks only for Secrets' metadata, but Kubernetes has no permission for that alone. Whoever holds this
  # account's token could read their values. To avoid that, remove this rule and set skip = ["secrets"].
  - {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: ontoscope}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ontoscope}
subjects: [{kind: ServiceAccount, name: ontoscope, namespace: default}]
