subdir('page')

client_deps += mhd_headers
client_sources += mhd_source

client_sources += custom_target(
  input: files(
    'controls/controls.css',
    'controls/shell.html',
    'controls/calls.js',
    'controls/catalog.js',
    'controls/containers.js',
    'controls/elements.js',
    'controls/history.js',
    'controls/main.js',
    'controls/place.js',
    'controls/profiles.js',
    'controls/strip.js',
    'controls/viewer.js',
  ),
  output: 'controls_assets.c',
  command: [embed, '@OUTPUT@', 'controls', '@INPUT@'],
)
client_sources += files(
  'server/api.c',
  'server/browser.c',
  'server/catalog.c',
  'server/command.c',
  'server/guard.c',
  'server/hosts.c',
  'server/http.c',
  'server/listener.c',
  'server/order.c',
  'server/rendering.c',
  'server/site.c',
  'server/tasks.c',
)
