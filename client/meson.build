assets = custom_target(
  input: ['web/flame.css', 'web/flame.html', 'web/flame.js'],
  output: 'assets.c',
  command: [find_program('web/embed.py'), '@OUTPUT@', '@INPUT@'],
)

client_deps = [declare_dependency(include_directories: '.'), stream_dep, jansson, libm, zlib]
client_sources = [
  assets,
  'agent/agent.c',
  'agent/container_exec.c',
  'agent/launch.c',
  'agent/pipes.c',
  'analysis/analysis.c',
  'analysis/call_tree.c',
  'analysis/event_table.c',
  'analysis/function_table.c',
  'analysis/highlights.c',
  'analysis/quality.c',
  'analysis/weights.c',
  'commands/agent.c',
  'commands/capture.c',
  'commands/command_flags.c',
  'commands/credentials.c',
  'commands/destinations.c',
  'commands/doctor.c',
  'commands/keygen.c',
  'commands/options.c',
  'commands/profile.c',
  'commands/ps.c',
  'commands/remote_command.c',
  'commands/report.c',
  'commands/sampling_flags.c',
  'commands/target_flags.c',
  'counts/ratios.c',
  'export/event_text.c',
  'export/folded.c',
  'export/format.c',
  'export/html.c',
  'export/json.c',
  'export/json_value.c',
  'export/markdown.c',
  'export/output.c',
  'export/pprof.c',
  'export/summary.c',
  'export/text.c',
  'profile/batch_reader.c',
  'profile/loader.c',
  'profile/profile.c',
  'terminal/progress.c',
  'terminal/table.c',
  'terminal/wording.c',
  'transport/carrier.c',
  'transport/docker.c',
  'transport/fleet.c',
  'transport/link.c',
  'transport/private.c',
  'transport/sibling.c',
  'transport/ssh.c',
  'transport/tcp.c',
]
client_dep = declare_dependency(
  link_with: static_library('client', client_sources, dependencies: client_deps),
  dependencies: client_deps,
)

pcctl = executable('pcctl', 'main.c', dependencies: client_dep, install: true)

if static_wanted
  # The client looks for its daemon elsewhere there, so its objects cannot be shared.
  static_client_lib = static_library(
    'static-client',
    client_sources,
    'main.c',
    c_args: static_args + '-Dmain=pcctl_main',
    dependencies: client_deps,
  )
endif
