client_sources += files(
  'digest.c',
  'event_loops.c',
  'latency.c',
  'locks.c',
  'memory.c',
  'places.c',
  'tally.c',
  'waits.c',
)
