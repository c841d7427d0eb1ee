# Written by `podfit snapshot`. Use it as `podfit check --cluster FILE`.
apiVersion: podfit.dev/v1alpha1
kind: Snapshot
version: 1
taken: '2030-01-01T00:00:00Z'
settings:
  version: 1
  mode: enforce
  storage:
    maxEphemeral: 50Gi
---
apiVersion: podfit.dev/v1alpha1
kind: NodeGroup
labels:
  eks.amazonaws.com/nodegroup: general
  node.kubernetes.io/instance-type: m5.xlarge
allocatable:
  cpu: '4'
  ephemeral-storage: 100Gi
  memory: 16Gi
  pods: '110'
capacity:
  cpu: '4'
  ephemeral-storage: 100Gi
  memory: 16Gi
  pods: '110'
hostnameIsName: true
nodes:
- general-1
- general-2
nodeLabels:
  general-1:
    topology.kubernetes.io/zone: a
  general-2:
    topology.kubernetes.io/zone: b
---
apiVersion: podfit.dev/v1alpha1
kind: NodeGroup
labels:
  eks.amazonaws.com/nodegroup: highmem
  node.kubernetes.io/instance-type: r5.4xlarge
remembered: '2029-12-30'
allocatable:
  cpu: '4'
  ephemeral-storage: 100Gi
  memory: 120Gi
  pods: '110'
capacity:
  cpu: '4'
  ephemeral-storage: 100Gi
  memory: 120Gi
  pods: '110'
nodes:
- remembered-highmem-0
---
apiVersion: podfit.dev/v1alpha1
kind: NodeGroup
labels:
  eks.amazonaws.com/nodegroup: t4
  node.kubernetes.io/instance-type: g4dn.xlarge
  nvidia.com/gpu.product: Tesla-T4
allocatable:
  cpu: '4'
  ephemeral-storage: 100Gi
  memory: 16Gi
  nvidia.com/gpu: '1'
  pods: '110'
capacity:
  cpu: '4'
  ephemeral-storage: 100Gi
  memory: 16Gi
  nvidia.com/gpu: '1'
  pods: '110'
taints:
- key: nvidia.com/gpu
  effect: NoSchedule
hostnameIsName: true
nodes:
- t4-1
---
apiVersion: podfit.dev/v1alpha1
kind: Approval
metadata:
  name: folding
spec:
  namespaces:
  - research
  models:
  - T4
  perPod: 1
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
  namespace: kube-system
spec:
  template:
    spec:
      containers:
      - name: main
        resources:
          requests:
            cpu: 10m
            memory: 256Mi
            ephemeral-storage: 1Mi
---
apiVersion: v1
kind: Namespace
metadata:
  name: research
