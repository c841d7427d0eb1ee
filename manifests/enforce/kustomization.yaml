# Written by scripts/render-manifests. Change the chart, not this file.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, objects.yaml]
