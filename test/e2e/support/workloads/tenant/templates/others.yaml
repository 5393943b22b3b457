{{- range list "default" "kube-system" }}
apiVersion: v1
kind: ResourceQuota
metadata: { name: lived-in, namespace: {{ . }} }
spec: { hard: { pods: 100, secrets: 50 } }
---
{{- end }}
# Its pod ends, and is left on its node with a finalizer that nothing removes.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: { helm.sh/hook: pre-install }
spec:
  template:
    metadata: { finalizers: [lived-in.test/kept] }
    spec:
      restartPolicy: Never
      tolerations: [{ key: node-role.kubernetes.io/control-plane, operator: Exists }]
      containers: [{ name: migrate, image: "lab.local/busybox:1", command: ["true"] }]
