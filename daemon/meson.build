subdir('ipc')
subdir('bpf')
subdir('broker/bpf')
subdir('broker/counting')
subdir('broker/doctor')
subdir('namer')
subdir('recaller')
subdir('recorder')
subdir('worker')
subdir('worker/modes')
subdir('worker/runtimes')
subdir('worker/unwind')

daemon_deps = [
  declare_dependency(sources: ipc_headers, include_directories: ['.', 'ipc']),
  symbols_dep,
  inih,
  libbpf,
  libcap,
  libev,
  libseccomp,
  mhd_headers,
  threads,
]
daemon_lib = static_library(
  'daemon',
  ipc_sources,
  'ipc/certificate.c',
  'ipc/channel.c',
  'ipc/child.c',
  'ipc/gauges.c',
  'ipc/match.c',
  'ipc/request.c',
  'ipc/ring_reader.c',
  'ipc/sandbox.c',
  'ipc/store_file.c',
  'exporter/exporter.c',
  'exporter/exposition.c',
  'supervisor/brokers.c',
  'supervisor/config.c',
  'supervisor/config_values.c',
  'supervisor/entrances.c',
  'supervisor/footprint.c',
  'supervisor/ini_lines.c',
  'supervisor/listener.c',
  'supervisor/metrics_post.c',
  'supervisor/recorder_post.c',
  'supervisor/resident.c',
  'supervisor/settings.c',
  'supervisor/supervisor.c',
  'server/audit.c',
  'server/connection.c',
  'server/door.c',
  'server/job.c',
  'server/peer.c',
  'server/policy.c',
  'server/server.c',
  'broker/answer.c',
  'broker/arrivals.c',
  'broker/attachment.c',
  'broker/broker.c',
  'broker/call_trial.c',
  'broker/cgroup.c',
  'broker/cgroup_usage.c',
  'broker/cpu_wait.c',
  'broker/cpu_watch.c',
  'broker/crew.c',
  'broker/errand.c',
  'broker/event_set.c',
  'broker/events/event_list.c',
  'broker/events/event_spec.c',
  'broker/events/generic_events.c',
  'broker/events/nearest.c',
  'broker/events/pmu.c',
  'broker/events/tracepoint.c',
  'broker/file_view.c',
  'broker/finder.c',
  'broker/hierarchy.c',
  'broker/host_namespaces.c',
  'broker/listing.c',
  'broker/meter.c',
  'broker/neighbours.c',
  'broker/perf.c',
  'broker/perf_map_claim.c',
  'broker/plan.c',
  'broker/procfs.c',
  'broker/pulse.c',
  'broker/recall.c',
  'broker/recording.c',
  'broker/resources.c',
  'broker/rig.c',
  'broker/rings.c',
  'broker/rooted_path.c',
  'broker/rounds.c',
  'broker/scope.c',
  'broker/selection.c',
  'broker/target.c',
  'broker/thread_watch.c',
  'broker/vdso.c',
  'broker/view_set.c',
  'broker/vitals.c',
  bpf_sources,
  broker_bpf_sources,
  counting_sources,
  doctor_sources,
  worker_sources,
  modes_sources,
  runtimes_sources,
  unwind_sources,
  namer_sources,
  recaller_sources,
  recorder_sources,
  dependencies: daemon_deps,
)
# Apart from the rest, because the static program has others in their place.
service_lib = static_library(
  'service',
  'broker/events/vendor_events_@0@.c'.format(has_libpfm ? 'pfm' : 'none'),
  'ipc/service_systemd.c',
  mhd_source,
  dependencies: [daemon_deps, libsystemd],
)
daemon_dep = declare_dependency(
  link_with: [daemon_lib, service_lib],
  dependencies: daemon_deps,
)

pcd = executable('pcd', 'main.c', dependencies: daemon_dep, install: true)

if static_wanted
  static_daemon_lib = static_library(
    'static-daemon',
    'broker/events/vendor_events_none.c',
    'ipc/service_none.c',
    'main.c',
    c_args: static_args + '-Dmain=pcd_main',
    dependencies: daemon_deps,
  )
endif
