# NOT RUN: this manifest has never been applied. Tests check only that its flags, routes, variables and ports fit.
# It runs the instances of examples/arena, and one Redis. docs/hosting/deploying.md says what to fill in.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: redis}
spec:
  serviceName: redis
  replicas: 1
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: redis
          image: redis:7
          args:
            - redis-server
            - --appendonly
            - "yes"
            - --appendfsync
            - always
            - --no-appendfsync-on-rewrite
            - "no"
            - --maxmemory-policy
            - noeviction
            - --requirepass
            - $(PASSWORD)
          env:
            - name: PASSWORD
              valueFrom: {secretKeyRef: {name: game, key: redis-password}}
          ports:
            - {name: redis, containerPort: 6379}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata: {name: redis}
spec:
  selector: {app: redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
# One replica, in a StatefulSet: two pods that advertise one address would take the instance from each other.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: town}
spec:
  serviceName: town
  replicas: 1
  selector:
    matchLabels: {app: game, instance: town}
  template:
    metadata:
      labels: {app: game, instance: town}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      terminationGracePeriodSeconds: 40  # longer than --drain-seconds and the last write
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: game
          image: mygame:1
          args:
            - --instance=town
            - --advertise=wss://town.game.example
            - --monitor-host=0.0.0.0
            - --monitor-port=9464
            - --drain-seconds=20
          env:
            - name: CELLENGINE_CLUSTER
              valueFrom: {secretKeyRef: {name: game, key: cluster}}
            - name: CELLENGINE_TICKET_SECRET
              valueFrom: {secretKeyRef: {name: game, key: ticket-secret}}
          ports:
            - {name: play, containerPort: 8765}
            - {name: monitor, containerPort: 9464}
          # The first start compiles the game.
          startupProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, periodSeconds: 5, timeoutSeconds: 5}
          # No CPU limit: throttling would stall ticks.
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: cache, mountPath: /cache}
      volumes:
        - {name: cache, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: town}
spec:
  selector: {app: game, instance: town}
  # Play goes on while Redis is away, so clients must still get through to an unready pod.
  publishNotReadyAddresses: true
  ports:
    - {name: play, port: 8765, targetPort: play}
---
# One replica, in a StatefulSet: two pods that advertise one address would take the instance from each other.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: caves}
spec:
  serviceName: caves
  replicas: 1
  selector:
    matchLabels: {app: game, instance: caves}
  template:
    metadata:
      labels: {app: game, instance: caves}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      terminationGracePeriodSeconds: 40  # longer than --drain-seconds and the last write
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: game
          image: mygame:1
          args:
            - --instance=caves
            - --instance=vault  # on demand
            - --advertise=wss://caves.game.example
            - --monitor-host=0.0.0.0
            - --monitor-port=9464
            - --drain-seconds=20
          env:
            - name: CELLENGINE_CLUSTER
              valueFrom: {secretKeyRef: {name: game, key: cluster}}
            - name: CELLENGINE_TICKET_SECRET
              valueFrom: {secretKeyRef: {name: game, key: ticket-secret}}
          ports:
            - {name: play, containerPort: 8765}
            - {name: monitor, containerPort: 9464}
          # The first start compiles the game.
          startupProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, periodSeconds: 5, timeoutSeconds: 5}
          # No CPU limit: throttling would stall ticks.
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: cache, mountPath: /cache}
      volumes:
        - {name: cache, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: caves}
spec:
  selector: {app: game, instance: caves}
  # Play goes on while Redis is away, so clients must still get through to an unready pod.
  publishNotReadyAddresses: true
  ports:
    - {name: play, port: 8765, targetPort: play}
---
# One replica, in a StatefulSet: two pods that advertise one address would take the instance from each other.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ruins}
spec:
  serviceName: ruins
  replicas: 1
  selector:
    matchLabels: {app: game, instance: ruins}
  template:
    metadata:
      labels: {app: game, instance: ruins}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      terminationGracePeriodSeconds: 40  # longer than --drain-seconds and the last write
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: game
          image: mygame:1
          args:
            - --instance=ruins
            - --advertise=wss://ruins.game.example
            - --monitor-host=0.0.0.0
            - --monitor-port=9464
            - --drain-seconds=20
          env:
            - name: CELLENGINE_CLUSTER
              valueFrom: {secretKeyRef: {name: game, key: cluster}}
            - name: CELLENGINE_TICKET_SECRET
              valueFrom: {secretKeyRef: {name: game, key: ticket-secret}}
          ports:
            - {name: play, containerPort: 8765}
            - {name: monitor, containerPort: 9464}
          # The first start compiles the game.
          startupProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, periodSeconds: 5, timeoutSeconds: 5}
          # No CPU limit: throttling would stall ticks.
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: cache, mountPath: /cache}
      volumes:
        - {name: cache, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: ruins}
spec:
  selector: {app: game, instance: ruins}
  # Play goes on while Redis is away, so clients must still get through to an unready pod.
  publishNotReadyAddresses: true
  ports:
    - {name: play, port: 8765, targetPort: play}
---
# A ticket names one instance, so each has a name of its own. Nothing is balanced between them.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: game}
spec:
  tls:
    - {hosts: [town.game.example, caves.game.example, ruins.game.example], secretName: game-tls}
  rules:
    - host: town.game.example
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: town, port: {name: play}}}}
    - host: caves.game.example
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: caves, port: {name: play}}}}
    - host: ruins.game.example
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: ruins, port: {name: play}}}}
