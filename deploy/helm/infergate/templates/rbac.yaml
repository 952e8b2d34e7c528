{{- /* Infergate has neither bind nor escalate, so it must itself hold each right that it gives a component. */}}
{{- if .Values.rbac.create }}
{{- $name := printf "%s-%s" .Release.Namespace (include "infergate.name" .) }}
{{- $components := or .Values.rbac.components .Values.rbac.orchestrators }}
{{- $manage := "[get, list, watch, create, patch, delete]" }}
{{- $read := "[get, list, watch]" }}
{{- range include "infergate.namespaces" . | fromJsonArray }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote . }}
  labels: {{- include "infergate.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: {{ $manage }}}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: {{ $manage }}}
  - {apiGroups: [""], resources: [services, secrets], verbs: {{ $manage }}}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
  {{- if get $.Values.resourceGroup "pod-proxy" }}
  - {apiGroups: [""], resources: [pods/proxy], verbs: [get, create, update, patch, delete]}
  {{- end }}
  {{- if $components }}
  - {apiGroups: [apps], resources: [daemonsets], verbs: {{ $manage }}}
  - {apiGroups: [""], resources: [configmaps, serviceaccounts], verbs: {{ $manage }}}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: {{ $manage }}}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: {{ $manage }}}
  - {apiGroups: [inference.networking.k8s.io], resources: [inferencepools], verbs: {{ $manage }}}
  - {apiGroups: [inference.networking.x-k8s.io], resources: [inferenceobjectives, inferencemodelrewrites], verbs: {{ $read }}}
  {{- end }}
  {{- if $.Values.rbac.orchestrators }}
  - {apiGroups: [""], resources: [services, configmaps], verbs: [update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, controllerrevisions], verbs: [create, update, patch, delete]}
  - {apiGroups: [apps], resources: [deployments/scale, statefulsets/scale], verbs: [get, update, patch]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets, leaderworkersets/scale], verbs: [get, update, patch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [create, update, patch, delete]}
  - {apiGroups: [elasticscaler.io], resources: [elasticscalers, elasticscalers/status, elasticscalers/finalizers], verbs: [update, patch]}
  - {apiGroups: [tidal.io], resources: [tidals/status, tidals/finalizers], verbs: [get, update]}
  - apiGroups: [autoscaling.openfuyao.com]
    resources: [resourcescalinggroups, resourcescalinggroups/status, resourcescalinggroups/finalizers, resourcescalinggroups/scale]
    verbs: [get, update, patch]
  {{- end }}
{{- include "infergate.binding" (dict "root" $ "kind" "Role" "name" $name "namespace" .) }}
{{- end }}

{{- range .Values.rbac.kserveNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-kserve
  namespace: {{ quote . }}
  labels: {{- include "infergate.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [serving.kserve.io], resources: [llminferenceservices, llminferenceserviceconfigs], verbs: {{ $read }}}
  - {apiGroups: [apps], resources: [deployments], verbs: {{ $read }}}
  - {apiGroups: [""], resources: [pods], verbs: {{ $read }}}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  {{- if $components }}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: {{ $manage }}}
  {{- end }}
{{- include "infergate.binding" (dict "root" $ "kind" "Role" "name" (printf "%s-kserve" $name) "namespace" .) }}
{{- end }}

{{- if or .Values.rbac.nodes (get .Values.resourceGroup "evict-idle") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-nodes
  labels: {{- include "infergate.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list]}
{{- include "infergate.binding" (dict "root" . "kind" "ClusterRole" "name" (printf "%s-nodes" $name)) }}
{{- end }}

{{- if .Values.rbac.orchestrators }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "infergate.labels" . | nindent 4 }}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], verbs: {{ $manage }}}
  - {apiGroups: [apps], resources: [deployments, statefulsets, replicasets, controllerrevisions], verbs: {{ $read }}}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: {{ $read }}}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: {{ $read }}}
  - {apiGroups: [autoscaling.openfuyao.com], resources: [resourcescalinggroups], verbs: {{ $read }}}
  - {apiGroups: [elasticscaler.io], resources: [elasticscalers], verbs: {{ $read }}}
  - {apiGroups: [tidal.io], resources: [tidals], verbs: {{ $read }}}
{{- include "infergate.binding" (dict "root" . "kind" "ClusterRole" "name" $name) }}
{{- end }}
{{- end }}
