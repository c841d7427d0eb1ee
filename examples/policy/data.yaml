site:
  registries: [registry.example.com/]
  large_memory: 16Gi
