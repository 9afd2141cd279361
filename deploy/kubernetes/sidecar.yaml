# A profiled service, whose last state arrives even when its container is killed. It needs Kubernetes 1.29.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: checkout }
  template:
    metadata:
      labels: { app.kubernetes.io/name: checkout }
    spec:
      # The uplink reads the service's programs, for their names, and its resident size through /proc.
      shareProcessNamespace: true
      # That, and the spool, take one user and one group for both containers.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        # Leave this out, with LD_PRELOAD, if the service's image has the library.
        - name: copy-agent
          image: registry.example.com/heapfleet-agent:0.1.0
          command: [cp, /usr/lib/libheapfleet.so, /run/heapfleet-agent/]
          securityContext: &unprivileged
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: agent, mountPath: /run/heapfleet-agent }
        # With this restartPolicy it starts before the service, and is stopped after it.
        - name: uplink
          image: registry.example.com/heapfleet-agent:0.1.0
          restartPolicy: Always
          command: [heapfleet-uplink]
          env:
            - { name: HEAPFLEET_SERVER, value: "http://heapfleet:7470" }
            - { name: HEAPFLEET_SPOOL, value: /run/heapfleet/spool }
            - { name: HEAPFLEET_TOKEN_FILE, value: /run/secrets/heapfleet/push }
          resources:
            requests: { cpu: 10m, memory: 32Mi }
            # For reading debug information, which takes up to 2 GiB for a moment.
            limits: { memory: 2560Mi }
          securityContext: *unprivileged
          volumeMounts:
            - { name: spool, mountPath: /run/heapfleet }
            - { name: token, mountPath: /run/secrets/heapfleet, readOnly: true }
      containers:
        - name: checkout
          image: registry.example.com/checkout:1.4
          env:
            - { name: LD_PRELOAD, value: /run/heapfleet-agent/libheapfleet.so }
            - { name: HEAPFLEET_SERVER, value: "http://heapfleet:7470" }
            - { name: HEAPFLEET_SPOOL, value: /run/heapfleet/spool }
            - { name: HEAPFLEET_UPLINK, value: external }
            - { name: HEAPFLEET_SERVICE, value: checkout }
            - { name: HEAPFLEET_VERSION, value: "1.4" }
          resources:
            limits: { memory: 512Mi }
          securityContext: *unprivileged
          volumeMounts:
            - { name: agent, mountPath: /run/heapfleet-agent, readOnly: true }
            - { name: spool, mountPath: /run/heapfleet }
      volumes:
        - name: agent
          emptyDir: {}
        # Anyone may write to its root, so the spool is a directory inside it.
        - name: spool
          emptyDir: { medium: Memory, sizeLimit: 128Mi }
        - name: token
          secret:
            secretName: heapfleet-tokens
            items: [{ key: push, path: push }]
