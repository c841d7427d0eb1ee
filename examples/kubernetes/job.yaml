# Asks for all 128 GiB of an r5.4xlarge, and for no disk. Kubernetes accepts it, and it never starts.
apiVersion: batch/v1
kind: Job
metadata:
  name: assemble-genome
  namespace: research
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: assemble
          image: example.com/assembler:1
          resources:
            requests:
              cpu: "12"
              memory: 128Gi
