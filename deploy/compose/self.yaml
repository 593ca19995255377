# A container with no privileges that profiles itself, and can see nothing else:
#   APP_IMAGE=NAME docker compose -f self.yaml up -d
#   docker compose -f self.yaml exec app pcctl profile --self
# Its image gets pcctl from one line of its Dockerfile:
#   COPY --from=pcd /usr/bin/pcctl /usr/bin/pcctl
services:
  app:
    image: ${APP_IMAGE:-app}
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
    volumes:
      # The folder, since the socket is made anew each time pcd starts.
      - ${PCD_SELF_FOLDER:-/run/pcd-self}:/run/pcd-self:ro

  # Leave this out if the host runs a pcd with a [self] section.
  pcd:
    extends:
      file: host.yaml
      service: pcd
    command: [pcd, --listen-self, "unix:///run/pcd-self/pcd.sock"]
    volumes:
      - ${PCD_SELF_FOLDER:-/run/pcd-self}:/run/pcd-self
