# One pcd on every Linux node. docs/kubernetes.md is the manual.
#   kubectl apply -f pcd.yaml
#   kubectl pcd profile POD
apiVersion: v1
kind: Namespace
metadata:
  name: pcd
  labels:
    # The other levels of Pod Security refuse hostPID, hostPath and these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pcd
  namespace: pcd
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pcd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pcd # kubectl-pcd looks for this
      annotations:
        # The default AppArmor policy hides other domains' /proc/PID. From Kubernetes 1.30 this can
        # also be written as securityContext.appArmorProfile.
        container.apparmor.security.beta.kubernetes.io/pcd: unconfined
    spec:
      hostPID: true # to see the targets' processes
      automountServiceAccountToken: false # pcd never talks to the API server
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists # a pod that is worth profiling may be on any node
      containers:
        - name: pcd
          image: pcd # from deploy/image/build: put your registry's name here
          imagePullPolicy: IfNotPresent
          command: [pcd]
          env:
            # The runtime's socket: the first of these that answers. They are reached through the
            # node's PID 1, since a mounted socket goes stale when the runtime restarts, and its
            # folder would bring every container's files along.
            - name: DOCKER_HOST
              value: |-
                unix:///proc/1/root/run/k3s/containerd/containerd.sock
                unix:///proc/1/root/run/crio/crio.sock
                unix:///proc/1/root/run/containerd/containerd.sock
          resources:
            # There is no CPU limit, since a throttled pcd loses samples.
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 2Gi}
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            seLinuxOptions: {type: spc_t} # the default type hides other containers
            capabilities:
              drop: [ALL]
              add:
                - SYS_ADMIN # perf events, BPF, and entering namespaces
                - SYS_CHROOT # entering mount namespaces
                - SYS_PTRACE # the targets' memory maps, and /proc/1/root
                - DAC_READ_SEARCH # the targets' files
                - SYSLOG # the kernel's function names
                - IPC_LOCK # full-sized sample rings
                - SETUID # these four run the parsers as nobody, and end them
                - SETGID
                - SETPCAP
                - KILL
                #+ - CHOWN # hands the recorder its folder
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: socket, mountPath: /run/pcd}
            # For a pcd.conf and the flight recorder, uncomment the lines marked with a plus.
            #+ - {name: config, mountPath: /etc/pcd, readOnly: true}
            #+ - {name: store, mountPath: /var/lib/pcd}
      volumes:
        - name: cgroups # a container is its cgroup: events are opened on its folder
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: socket # where `pcctl agent` finds pcd; nothing outside the pod can
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        #+ - name: config
        #+   configMap: {name: pcd}
        #+ - name: store # on the node, so that the history outlives this pod
        #+   hostPath: {path: /var/lib/pcd, type: DirectoryOrCreate}
#+ ---
#+ apiVersion: v1
#+ kind: ConfigMap
#+ metadata:
#+   name: pcd
#+   namespace: pcd
#+ data:
#+   pcd.conf: |
#+     [recorder]
#+     scope = all
