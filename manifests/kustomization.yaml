# Written by scripts/render_manifests.py. Change the chart, not this file.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [base, objects.yaml]
