apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pools.podfit.dev
spec:
  group: podfit.dev
  scope: Cluster
  names: {kind: Pool, plural: pools, singular: pool, categories: [podfit]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Provider, type: string, jsonPath: .spec.provider}
        - {name: Instance type, type: string, jsonPath: .spec.instanceType}
        - {name: Disk, type: string, jsonPath: .spec.disk}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A node pool that may have no node right now. Name it as its nodes' pool label does.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-validations:
                - rule: has(self.instanceType) || has(self.nominal) || has(self.allocatable)
                  message: instanceType, nominal or allocatable is required
              properties:
                provider:
                  description: Whose reservation formulas apply.
                  type: string
                  enum: [eks, gke, aks]
                instanceType: {type: string, minLength: 1}
                nominal:
                  description: The advertised size of an instance type that the catalogue lacks.
                  type: object
                  required: [cpu, memory]
                  properties:
                    cpu: {type: integer, minimum: 1, maximum: 10000}
                    memory: &quantity
                      x-kubernetes-int-or-string: true
                      anyOf: [{type: integer}, {type: string}]
                      pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                      minimum: 0
                    arch: {type: string, enum: [amd64, arm64]}
                allocatable:
                  description: What one node offers, in place of an estimate.
                  type: object
                  additionalProperties: *quantity
                accelerator:
                  description: The accelerators of one node, where the instance type does not settle them.
                  type: object
                  properties:
                    model: {type: string, minLength: 1}
                    count: {type: integer, minimum: 1, maximum: 10000}
                    resource: {type: string, minLength: 1}
                disk: *quantity
                maxPods: {type: integer, minimum: 1, maximum: 10000}
                amiFamily: {type: string}
                kubernetesVersion: {type: string}
                labels:
                  type: object
                  additionalProperties: {type: string}
                taints:
                  type: array
                  items:
                    type: object
                    required: [key, effect]
                    properties:
                      key: {type: string, minLength: 1}
                      value: {type: string}
                      effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
