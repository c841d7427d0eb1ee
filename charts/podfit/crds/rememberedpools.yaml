apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rememberedpools.podfit.dev
spec:
  group: podfit.dev
  scope: Cluster
  names: {kind: RememberedPool, plural: rememberedpools, singular: rememberedpool, categories: [podfit]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Pool, type: string, jsonPath: .spec.pool}
        - {name: Instance types, type: string, jsonPath: .spec.instanceTypes}
        - {name: Last seen, type: string, jsonPath: .spec.lastSeen}
      schema:
        openAPIV3Schema:
          description: The nodes that the webhook has seen in a pool. It writes these itself. Delete one to forget the pool.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [pool, nodes]
              properties:
                pool: {type: string}
                instanceTypes: {type: string}
                lastSeen: {type: string, format: date}
                nodes:
                  description: One for each instance type, zone and set of devices.
                  type: array
                  items:
                    type: object
                    required: [lastSeen, labels, allocatable]
                    properties:
                      lastSeen: {type: string, format: date}
                      labels: &strings
                        type: object
                        additionalProperties: {type: string}
                      taints:
                        type: array
                        items: *strings
                      capacity: *strings
                      allocatable: *strings
