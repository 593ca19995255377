# A pcd that sees one container, and has no access to the engine:
#   APP_IMAGE=NAME docker compose -f sidecar.yaml up -d
#   docker compose -f sidecar.yaml exec pcd pcctl profile --pid 1
# Copy the pcd service into your own file, or replace app with your service.
services:
  app:
    image: ${APP_IMAGE:-app}

  pcd:
    image: ${PCD_IMAGE:-pcd}
    pid: service:app
    network_mode: none
    cap_drop: [ALL]
    cap_add:
      - SYS_ADMIN # perf events
      - SYS_PTRACE # a target that has capabilities, as root does by default
      - SETUID # these two read files as the target's user, and run the parsers as nobody
      - SETGID
    security_opt:
      - no-new-privileges:true
