client_deps = [declare_dependency(include_directories: '.'), stream_dep, jansson, libm, zlib]
client_sources = [
  'agent/agent.c',
  'agent/container_exec.c',
  'agent/launch.c',
  'agent/task_handle.c',
  'agent/pipes.c',
  'counts/counts.c',
  'counts/formulas.c',
  'counts/metrics.c',
  'counts/sheet.c',
  'counts/sheet_json.c',
  'counts/sheet_text.c',
  'snapshot/findings.c',
  'snapshot/findings_json.c',
  'snapshot/findings_text.c',
  'snapshot/runtimes.c',
  'snapshot/verdict.c',
  'stacks/roll.c',
  'stacks/roll_json.c',
  'stacks/roll_text.c',
  'terminal/interrupts.c',
  'terminal/json_value.c',
  'terminal/table.c',
  'terminal/wording.c',
]
subdir('analysis')
subdir('analysis/digest')
subdir('annotate')
subdir('commands')
subdir('diff')
subdir('export')
subdir('profile')
subdir('push')
subdir('recall')
subdir('top')
subdir('transport')
subdir('web')

client_dep = declare_dependency(
  link_with: static_library('client', client_sources, dependencies: client_deps),
  dependencies: client_deps,
)

pcctl_namer_deps = [declare_dependency(include_directories: '.'), symbols_dep, libseccomp]
pcctl_namer_sources = [
  'namer/main.c',
  'namer/reading.c',
  'namer/reply.c',
  'namer/search.c',
  'namer/shelf.c',
  'namer/venture.c',
]
has_debuginfod = cc.has_header('elfutils/debuginfod.h') # it is loaded when it is needed
pcctl_namer = executable(
  'pcctl-namer',
  pcctl_namer_sources,
  'namer/download_@0@.c'.format(has_debuginfod ? 'debuginfod' : 'none'),
  dependencies: [client_dep, pcctl_namer_deps],
  install: true,
  install_dir: get_option('libexecdir') / 'pcd',
)

pcctl = executable(
  'pcctl',
  'main.c',
  dependencies: client_dep,
  link_depends: pcctl_namer,
  install: true,
)

if static_wanted
  # The client looks for its daemon elsewhere there, so its objects cannot be shared.
  static_client_lib = static_library(
    'static-client',
    client_sources,
    'main.c',
    c_args: static_args + '-Dmain=pcctl_main',
    dependencies: client_deps,
  )
  static_namer_lib = static_library(
    'static-namer',
    pcctl_namer_sources,
    'namer/download_none.c',
    c_args: static_args + '-Dmain=pcctl_namer_main',
    dependencies: pcctl_namer_deps,
  )
endif
