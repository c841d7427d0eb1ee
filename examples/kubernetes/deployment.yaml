apiVersion: apps/v1
kind: Deployment
metadata:
  name: results-api
  namespace: research
spec:
  replicas: 2
  selector:
    matchLabels: {app: results-api}
  template:
    metadata:
      labels: {app: results-api}
    spec:
      containers:
        - name: api
          image: example.com/results-api:1
          resources:
            requests: {cpu: 500m, memory: 1Gi}
