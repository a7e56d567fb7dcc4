# This manifest is checked against the Kubernetes API's types, but has never been applied to a cluster.
# Set the image to one that you built from deploy/Dockerfile, and make the secret first:
#   reprise secret generate cluster.secret
#   kubectl create secret generic reprise --from-file=cluster.secret
apiVersion: v1
kind: Service
metadata:
  name: reprise
spec:
  clusterIP: None
  # The nodes must find each other in order to become ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: reprise}
  ports:
    - {name: api, port: 7420}
    - {name: raft, port: 7520}
---
apiVersion: v1
kind: Service
metadata:
  name: reprise-api
spec:
  selector: {app.kubernetes.io/name: reprise}
  ports:
    - {name: api, port: 7420}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: reprise
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: reprise}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: reprise
spec:
  serviceName: reprise
  replicas: 3
  # No node is ready alone, so they cannot start one after another.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: reprise}
  template:
    metadata:
      labels: {app.kubernetes.io/name: reprise}
    spec:
      # Longer than --shutdown-timeout and --kill-grace together.
      terminationGracePeriodSeconds: 50
      automountServiceAccountToken: false
      # They would add variables named REPRISE_*.
      enableServiceLinks: false
      securityContext:
        # The server is root so that tasks can be another user. An fsGroup would open the secret to a group.
        runAsUser: 0
        runAsGroup: 0
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: reprise}
      containers:
        - name: reprise
          image: reprise:local
          workingDir: /var/lib/reprise
          args:
            - server
            - --node-id=$(POD_NAME)
            - --peers=reprise-0=reprise-0.reprise:7520,reprise-1=reprise-1.reprise:7520,reprise-2=reprise-2.reprise:7520
            - --http-addr=0.0.0.0:7420
            - --raft-addr=0.0.0.0:7520
            - --host-name=reprise-api
            - --work-dir=/var/lib/reprise/work
            - --task-user=7421
            - --log-format=json
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: REPRISE_CLUSTER_SECRET_FILE, value: /etc/reprise/cluster.secret}
            - {name: REPRISE_SERVER, value: "https://localhost:7420"}
          ports:
            - {name: api, containerPort: 7420}
            - {name: raft, containerPort: 7520}
          # The API opens once the snapshot is restored.
          startupProbe:
            httpGet: {path: /healthz, port: api, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 150
          # Not /readyz: restarting a node never brings a quorum back.
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              add: [CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID, SETUID]
          volumeMounts:
            - {name: data, mountPath: /var/lib/reprise}
            - {name: secret, mountPath: /etc/reprise, readOnly: true}
      volumes:
        - name: secret
          secret: {secretName: reprise, defaultMode: 256} # 0400
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
