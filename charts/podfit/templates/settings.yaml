apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "podfit.metadata" (list . "podfit-settings") | nindent 2 }}
data:
  podfit.yaml: |
    {{- include "podfit.settings" . | nindent 4 }}
