resources: [../base]
# Lets podfit name the file that each object came from.
buildMetadata: [originAnnotations]
patches:
  - path: memory.yaml
