apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "podfit.metadata" (list . "podfit") | nindent 2 }}
spec:
  maxUnavailable: 1
  # A broken podfit must not hold up the draining of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "podfit.selector" . | nindent 6 }}
