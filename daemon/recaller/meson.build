recaller_sources = files(
  'chronicle.c',
  'playback.c',
  'recaller.c',
  'replay.c',
  'sieve.c',
  'survey.c',
)
