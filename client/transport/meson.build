client_sources += files(
  'carrier.c',
  'docker.c',
  'fleet.c',
  'kubectl.c',
  'link.c',
  'private.c',
  'sibling.c',
  'ssh.c',
  'tcp.c',
)
