"""What Kubernetes would do to a pod, as pure functions."""
