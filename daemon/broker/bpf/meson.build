broker_bpf_sources = files(
  'kernel_layout.c',
  'kernel_release.c',
  'live_sampler.c',
  'program.c',
  'timers.c',
  'vigil.c',
)
