{{- with .Values.policies }}
{{- if and .source (not $.Values.opa.enabled) }}
{{- fail "policies.source needs opa.enabled, since the image has no compiler. Or run `podfit bundle` and set policies.bundle." }}
{{- end }}
{{- if gt (len (compact (list .bundle .source .existingConfigMap))) 1 }}
{{- fail "Set only one of policies.bundle, policies.source and policies.existingConfigMap." }}
{{- end }}
{{- if or .bundle .source }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "podfit.metadata" (list $ "podfit-policies") | nindent 2 }}
{{- if .bundle }}
binaryData:
  site.podfit: {{ regexReplaceAll "\\s" .bundle "" | quote }}
{{- else }}
data:
  {{- toYaml .source | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
