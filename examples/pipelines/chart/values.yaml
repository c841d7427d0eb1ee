image: registry.example.com/aligner:1.4
memory: 4Gi
