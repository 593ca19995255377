client_sources += files(
  'digest.c',
  'event_loops.c',
  'latency.c',
  'locks.c',
  'memory.c',
  'places.c',
  'ranking.c',
  'waits.c',
)
