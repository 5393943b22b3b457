apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      serviceAccountName: {{ .Values.serviceAccount | default "default" | quote }}
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: {{ required "set image" .Values.image | quote }}
          command: [sleep, "86400"]
          env:
            {{- range $name, $value := .Values.env }}
            - { name: {{ quote $name }}, value: {{ quote $value }} }
            {{- end }}
