broker_bpf_sources = files(
  'kernel_layout.c',
  'kernel_release.c',
  'live_sampler.c',
  'probes.c',
  'program.c',
  'timers.c',
  'trace_settings.c',
  'tracer.c',
  'vigil.c',
)
