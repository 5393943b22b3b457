{{- $host := printf "backend.%s.svc" .Release.Namespace }}
{{- $tls := genSelfSignedCertWithKey $host nil (list $host) 30 (genPrivateKey "ecdsa") }}
apiVersion: v1
kind: Secret
metadata: { name: backend }
data: { tls.crt: {{ b64enc $tls.Cert }}, tls.key: {{ b64enc $tls.Key }} }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: backend }
spec:
  replicas: 2
  selector: { matchLabels: { app: backend } }
  template:
    metadata: { labels: { app: backend } }
    spec:
      nodeSelector: { muster/group: {{ .Values.group }} }
      tolerations: [{ key: node-role.kubernetes.io/control-plane, operator: Exists }]
      containers:
        - name: backend
          image: lab.local/busybox:1
          # No image of the lab can serve TLS, so this borrows the machine's Python.
          command: [/usr/bin/catatonit, --, /usr/bin/python3, -c, {{ .Files.Get "files/backend.py" | quote }}]
          readinessProbe: { tcpSocket: { port: 8443 }, periodSeconds: 1 }
          lifecycle: { preStop: { sleep: { seconds: 5 } } }
          volumeMounts:
            - { name: tls, mountPath: /tls }
            - { name: usr, mountPath: /usr, readOnly: true }
            - { name: lib, mountPath: /lib, readOnly: true }
      volumes:
        - { name: tls, secret: { secretName: backend } }
        - { name: usr, hostPath: { path: /usr } }
        - { name: lib, hostPath: { path: /usr/lib } }
---
apiVersion: v1
kind: Service
metadata: { name: backend }
spec: { selector: { app: backend }, ports: [{ port: 443, targetPort: 8443 }] }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: backend }
spec: { minAvailable: 1, selector: { matchLabels: { app: backend } } }
---
# On everything but its own namespace and kube-system, as policy engines advise. It comes once its backend is up.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: lived-in
  annotations: { helm.sh/hook: post-install, helm.sh/hook-weight: "1" }
webhooks:
  - name: policy.lived-in.test
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      caBundle: {{ b64enc $tls.Cert }}
      service: { name: backend, namespace: {{ .Release.Namespace }} }
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, {{ .Release.Namespace }}] }
    rules:
      - { apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [CREATE, UPDATE] }
