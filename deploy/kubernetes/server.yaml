# One server, at http://heapfleet:7470. It needs the Secret heapfleet-tokens, with the keys push, read and admin.
apiVersion: v1
kind: Service
metadata:
  name: heapfleet
spec:
  selector: { app.kubernetes.io/name: heapfleet }
  ports:
    - { name: http, port: 7470, targetPort: http }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: heapfleet
spec:
  serviceName: heapfleet
  # Servers share their data only through NATS: more replicas of this one would each answer for a part of the fleet.
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: heapfleet }
  template:
    metadata:
      labels: { app.kubernetes.io/name: heapfleet }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: server
          image: registry.example.com/heapfleet:0.1.0
          args:
            - serve
            - --data=/var/lib/heapfleet/data
            - --listen=0.0.0.0:7470
            - --max-disk=40GiB
            - --symbols-memory=2GiB
            - --push-token-file=/run/secrets/heapfleet/push
            - --read-token-file=/run/secrets/heapfleet/read
            - --admin-token-file=/run/secrets/heapfleet/admin
          ports:
            - { name: http, containerPort: 7470 }
          readinessProbe:
            httpGet: { path: /healthz, port: http }
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/heapfleet }
            - { name: tokens, mountPath: /run/secrets/heapfleet, readOnly: true }
      volumes:
        - name: tokens
          secret: { secretName: heapfleet-tokens }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 50Gi }
