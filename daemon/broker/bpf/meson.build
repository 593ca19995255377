broker_bpf_sources = files(
  'kernel_release.c',
  'live_sampler.c',
  'program.c',
  'timers.c',
  'vigil.c',
)
