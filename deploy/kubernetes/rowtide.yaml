# Workers keep everything in Kafka and in their sinks, so they need no volume that lasts.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rowtide
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: rowtide}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rowtide}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: rowtide}
      containers:
        - name: rowtide
          image: rowtide
          args: [serve, /etc/rowtide/worker.properties]
          ports:
            - {name: api, containerPort: 8083}
          env:
            - name: ROWTIDE_POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          # It holds ROWTIDE_PASSWORD, and whatever the connectors' configs name.
          envFrom:
            - secretRef: {name: rowtide}
          readinessProbe:
            httpGet: {path: /health, port: api}
            periodSeconds: 5
            timeoutSeconds: 5
          # /health fails while a new worker waits for Kafka, which no restart would cure.
          livenessProbe:
            tcpSocket: {port: api}
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/rowtide, readOnly: true}
            - {name: temporary, mountPath: /tmp}
            # Read-only, so that a SQLite replica is refused rather than lost with its pod.
            - {name: state, mountPath: /var/lib/rowtide, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: rowtide}
        - name: temporary
          emptyDir: {}
        - name: state
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: rowtide
spec:
  selector: {app.kubernetes.io/name: rowtide}
  ports:
    - {name: api, port: 8083, targetPort: api}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rowtide
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rowtide}
