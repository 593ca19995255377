# One pcd for every container of this engine:
#   docker compose -p pcd -f host.yaml up -d
#   pcctl --host docker://pcd profile --container NAME
services:
  pcd:
    image: ${PCD_IMAGE:-pcd}
    container_name: pcd
    restart: unless-stopped
    pid: host
    userns_mode: host # for an engine with --userns-remap
    network_mode: none
    read_only: true
    tmpfs: [/run/pcd]
    volumes:
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock:ro
      - /sys/fs/cgroup:/sys/fs/cgroup:ro
    cap_drop: [ALL]
    cap_add:
      - SYS_ADMIN # perf events, and entering namespaces
      - SYS_CHROOT # entering mount namespaces
      - SYS_PTRACE # the targets' memory maps
      - DAC_READ_SEARCH # the targets' files
      - SYSLOG # the kernel's function names
      - IPC_LOCK # full-sized sample rings
      - SETUID # these four run the parsers as nobody, and end them
      - SETGID
      - SETPCAP
      - KILL
    security_opt:
      - no-new-privileges:true
      # The default AppArmor and SELinux policies hide other domains' /proc/PID.
      - apparmor:unconfined
      - label:disable
