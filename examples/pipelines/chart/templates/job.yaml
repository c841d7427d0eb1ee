apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-align
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: align
          image: {{ .Values.image }}
          resources:
            requests:
              cpu: 1
              memory: {{ .Values.memory }}
              ephemeral-storage: 10Gi
