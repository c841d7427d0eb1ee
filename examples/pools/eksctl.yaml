apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: research, region: eu-west-1}
managedNodeGroups:
  - name: compute
    instanceTypes: [c6i.8xlarge, c6a.8xlarge]
    minSize: 0
    maxSize: 20
    volumeSize: 200
    labels: {tier: compute}
    tags:
      k8s.io/cluster-autoscaler/node-template/label/tier: compute
      k8s.io/cluster-autoscaler/node-template/resources/ephemeral-storage: 170Gi
