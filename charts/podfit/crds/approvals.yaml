apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: approvals.podfit.dev
spec:
  group: podfit.dev
  scope: Cluster
  names: {kind: Approval, plural: approvals, singular: approval, categories: [podfit]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Namespaces, type: string, jsonPath: .spec.namespaces}
        - {name: Models, type: string, jsonPath: .spec.models}
        - {name: Per pod, type: integer, jsonPath: .spec.perPod}
        - {name: Per workload, type: integer, jsonPath: .spec.perWorkload}
        # A date column shows an age, which is "<invalid>" for a time to come.
        - {name: Expires, type: string, jsonPath: .spec.expires}
        - {name: Approved by, type: string, jsonPath: .spec.approvedBy}
        - {name: Reason, type: string, jsonPath: .spec.reason, priority: 1}
      schema:
        openAPIV3Schema:
          description: Who may use which accelerators, or make how large a launch, until when.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [namespaces]
              x-kubernetes-validations:
                - rule: "!has(self.models) || self.models.size() == 0 || has(self.perPod)"
                  message: perPod is required beside models
                - rule: has(self.models) && self.models.size() > 0 || has(self.launch)
                  message: models or launch is required
              properties:
                namespaces:
                  description: Globs.
                  type: array
                  minItems: 1
                  items: {type: string}
                models:
                  description: Accelerator models in any known spelling. "*" is any accelerator, known or not.
                  type: array
                  items: {type: string}
                perPod:
                  description: The most accelerators in one pod.
                  type: integer
                  minimum: 0
                  maximum: 1000000000
                perWorkload:
                  description: The most accelerators in one workload, as count times width.
                  type: integer
                  minimum: 0
                  maximum: 1000000000
                launch:
                  description: The most CPU and memory in one workload, each multiplied by its width.
                  type: object
                  properties:
                    cpu: &quantity
                      x-kubernetes-int-or-string: true
                      anyOf: [{type: integer}, {type: string}]
                      pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                      minimum: 0
                    memory: *quantity
                tasks:
                  description: Globs of task names. This only narrows, since a pod states its own task name.
                  type: array
                  minItems: 1
                  items: {type: string}
                expires:
                  description: An RFC 3339 time, or a date, which is its first instant in UTC.
                  type: string
                  anyOf: [{format: date-time}, {format: date}]
                approvedBy: {type: string}
                reason: {type: string}
