{{/*
The CEL by which the API server routes a request to the entry that fails closed or to one that fails open.
A match condition has no variables, so `[value].exists(name, ...)` gives a value a name.
*/}}

{{/* The request's namespace matches this glob. */}}
{{- define "podfit.cel.inNamespace" -}}
request.namespace.matches(r'^{{ . | replace "*" ".*" | replace "?" "." | replace "[!" "[^" }}$')
{{- end }}

{{/* Settings.for_namespace in CEL: an exact name wins, then the last glob, then the global mode. */}}
{{- define "podfit.cel.enforcing" -}}
{{- $enforcing := eq .Values.mode "enforce" | toString -}}
{{- range $isGlob := list true false -}}
{{- range $glob, $overrides := $.Values.settings.namespaces -}}
{{- if and $overrides.mode (eq $isGlob (regexMatch "[*?[]" $glob)) -}}
{{- $enforcing = printf "%s ? %t : %s" (include "podfit.cel.inNamespace" $glob) (eq $overrides.mode "enforce") $enforcing -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{ $enforcing }}
{{- end }}

{{/* The pod or pod template in "object" or "oldObject". */}}
{{- define "podfit.cel.pod" -}}
(request.kind.kind == 'Pod' ? {{ . }} : request.kind.kind == 'CronJob' ? {{ . }}.spec.jobTemplate.spec.template : {{ . }}.spec.template)
{{- end }}

{{- define "podfit.cel.containers" -}}
({{ . }}.spec.containers + {{ . }}.spec.?initContainers.orValue([]) + {{ . }}.spec.?ephemeralContainers.orValue([]))
{{- end }}

{{/* The patterns are those of model/accelerators.py. */}}
{{- define "podfit.cel.asksForAccelerator" -}}
pod.spec.?resourceClaims.orValue([]).size() > 0 ||
{{ include "podfit.cel.containers" "pod" }}.exists(c,
  [c.?resources.?limits.orValue({}), c.?resources.?requests.orValue({})].exists(amounts, amounts.exists(name,
    amounts[name] != '0' &&
    name.matches(r'^(nvidia\.com/.+|amd\.com/(gpu|[cdqst]px_nps[0-9]).*|google\.com/tpu.*|aws\.amazon\.com/neuron.*|habana\.ai/gaudi.*|deviceclass\.resource\.kubernetes\.io/.+)$') &&
    !name.matches(r'^nvidia\.com/(hostdev|mlnx|rdma|roce|sriov|ib|gpumem|gpucores|priority)'))))
{{- end }}

{{/* A list of the side doors that a pod uses. The names and patterns are those of kube/side_doors.py. */}}
{{- define "podfit.cel.sideDoors" -}}
{{ include "podfit.cel.containers" . }}.filter(c,
  c.?env.orValue([]).exists(e,
    e.name in ['AMD_VISIBLE_DEVICES', 'AWS_NEURON_VISIBLE_DEVICES', 'HABANA_VISIBLE_DEVICES', 'NVIDIA_VISIBLE_DEVICES'] &&
    (has(e.valueFrom) || !(e.?value.orValue('') in ['', 'none', 'void']))) ||
  c.?volumeMounts.orValue([]).exists(m, m.mountPath.contains('nvidia-container-devices'))
).map(c, dyn(c.name)) +
{{ . }}.spec.?volumes.orValue([]).filter(v, has(v.hostPath) &&
  v.hostPath.path.split('/').filter(step, !(step in ['', '.'])).map(step, '/' + step).join()
    .matches(r'^(/dev(/(nvidia|dri($|/)|kfd|neuron|accel|vfio).*)?$|(/var)?/run/nvidia/driver(/dev.*)?$)')
).map(v, dyn(v.hostPath.path)) +
{{ . }}.?metadata.?annotations.orValue({}).filter(key, key.contains('cdi.k8s.io/'))
  .map(key, dyn(key + ' ' + {{ . }}.metadata.annotations[key]))
  .filter(device, device.matches(r'(?i)gpu|nvidia|amd\.com|tpu|neuron|habana'))
{{- end }}

{{/* What an UPDATE of a pod with accelerators must leave alone to fail open: demand and placement. */}}
{{- define "podfit.cel.footprint" -}}
[dyn({{ include "podfit.cel.containers" . }}.filter(c, c.?resources.orValue({}).size() > 0).map(c, c.resources))] +
['resources', 'resourceClaims', 'runtimeClassName', 'nodeName', 'nodeSelector', 'affinity', 'tolerations', 'schedulingGates']
  .map(field, dyn({{ . }}.spec[?field].orValue(null)))
{{- end }}

{{- define "podfit.cel.width" -}}
(request.kind.kind == 'CronJob' ? {{ . }}.spec.jobTemplate : {{ . }}).spec[?(request.kind.group == 'batch' ? 'parallelism' : 'replicas')].orValue(1)
{{- end }}

{{- define "podfit.cel.failsClosed" -}}
({{ include "podfit.cel.enforcing" . }}) && (
  request.kind.group == 'resource.k8s.io' ||
  request.kind.group in ['', 'apps', 'batch'] && request.kind.kind != 'PersistentVolumeClaim' &&
  [{{ include "podfit.cel.pod" "object" }}].exists(pod,
    [{{ include "podfit.cel.sideDoors" "pod" | indent 6 | trim }}].exists(doors,
      (doors.size() > 0 ||
        {{- include "podfit.cel.asksForAccelerator" . | nindent 8 }}) &&
      (request.operation == 'CREATE' ||
        {{ include "podfit.cel.width" "object" }} >
        {{ include "podfit.cel.width" "oldObject" }} ||
        [{{ include "podfit.cel.pod" "oldObject" }}].exists(old,
          {{- include "podfit.cel.footprint" "pod" | nindent 10 }} !=
          {{- include "podfit.cel.footprint" "old" | nindent 10 }} ||
          [{{ include "podfit.cel.sideDoors" "old" | indent 12 | trim }}].exists(oldDoors, doors.exists(door, !(door in oldDoors))))))))
{{- end }}
