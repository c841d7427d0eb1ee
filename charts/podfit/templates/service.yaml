apiVersion: v1
kind: Service
metadata:
  {{- include "podfit.metadata" (list . "podfit") | nindent 2 }}
spec:
  selector:
    {{- include "podfit.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
