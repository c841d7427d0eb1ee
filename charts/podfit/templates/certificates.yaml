{{- $certManager := .Values.certificates.certManager -}}
{{- if not $certManager.enabled -}}
# podfit fills this in. It is listed here so that uninstalling removes the key.
apiVersion: v1
kind: Secret
metadata:
  {{- include "podfit.metadata" (list . "podfit-tls") | nindent 2 }}
{{- else -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "podfit.metadata" (list . "podfit") | nindent 2 }}
spec:
  secretName: podfit-cert-manager
  dnsNames: [podfit.{{ .Release.Namespace }}.svc]
  issuerRef:
    {{- $certManager.issuerRef | default (dict "name" "podfit-ca") | toYaml | nindent 4 }}
{{- if not $certManager.issuerRef }}
---
# A CA that outlives the serving certificates, so that renewing one changes nothing that the API server trusts.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "podfit.metadata" (list . "podfit-ca") | nindent 2 }}
spec:
  ca: {secretName: podfit-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "podfit.metadata" (list . "podfit-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: podfit-ca
  secretName: podfit-ca
  duration: 87600h
  privateKey: {rotationPolicy: Never}
  issuerRef: {name: podfit-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "podfit.metadata" (list . "podfit-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
