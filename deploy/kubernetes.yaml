# An always-on member. docs/running.md has the steps. Keep one replica: each node needs its own invite and volume.
apiVersion: v1
kind: Service
metadata:
  name: ck-node
spec:
  type: LoadBalancer
  selector:
    app: ck-node
  ports:
    - name: peers
      port: 7477
      targetPort: peers
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ck-node
spec:
  serviceName: ck-node
  replicas: 1
  selector:
    matchLabels:
      app: ck-node
  template:
    metadata:
      labels:
        app: ck-node
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would be variables that start with CK_
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: ck-node
          image: ck-node:0.1.0
          args: ["serve"]
          env:
            - name: CK_NAME
              value: always-on
            - name: CK_PERSON
              value: always-on
            - name: CK_JOIN_FILE
              value: /run/secrets/ck-node/invite
            - name: CK_ADVERTISE
              value: ck-node.example.com:7477 # where laptops reach the Service
            - name: CK_HEALTH_LISTEN
              value: 0.0.0.0:7478
            - name: CK_METRICS_LISTEN
              value: 0.0.0.0:7479
          ports:
            - name: peers
              containerPort: 7477
            - name: metrics
              containerPort: 7479
          startupProbe:
            grpc:
              port: 7478
            periodSeconds: 5
            failureThreshold: 120 # a start may have to rebuild the indexes
          livenessProbe:
            grpc:
              port: 7478
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests:
              cpu: 50m
              memory: 400Mi
            limits:
              memory: 1500Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: ["ALL"]
          volumeMounts:
            - name: data
              mountPath: /data
            - name: invite
              mountPath: /run/secrets/ck-node
              readOnly: true
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: invite
          secret:
            secretName: ck-node-invite
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: ["ReadWriteOnce"]
        resources:
          requests:
            storage: 5Gi
