apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "podfit.metadata" (list . "podfit") | nindent 2 }}
---
# Bound to nobody. It does not aggregate into admin or edit, so a namespace's admin cannot approve.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podfit-approver
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
rules:
  - apiGroups: [podfit.dev]
    resources: [approvals]
    verbs: [get, list, watch, create, update, patch, delete]
---
# What --live and `podfit snapshot` read. The webhook has it, and so may people and pipelines.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podfit-reader
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [limitranges, namespaces, nodes]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status, podfit-settings]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [podfit]
    verbs: [get]
  - apiGroups: [apps]
    resources: [daemonsets, deployments]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates]
    verbs: [get, list, watch]
  - apiGroups: [podfit.dev]
    resources: [approvals, pools, rememberedpools]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podfit-webhook
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
rules:
  - apiGroups: [podfit.dev]
    resources: [rememberedpools]
    verbs: [create, update]
  # The template behind a Scale.
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [get]
  {{- if not .Values.certificates.certManager.enabled }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [podfit]
    verbs: [patch]
  {{- end }}
{{- range list "podfit-reader" "podfit-webhook" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ . }}
  labels:
    {{- include "podfit.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ . }}}
subjects:
  - {kind: ServiceAccount, name: podfit, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- if not .Values.certificates.certManager.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "podfit.metadata" (list . "podfit-tls") | nindent 2 }}
rules:
  # A server-side apply names what it creates, so even create is held to this one Secret.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [podfit-tls]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "podfit.metadata" (list . "podfit-tls") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podfit-tls}
subjects:
  - {kind: ServiceAccount, name: podfit, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
