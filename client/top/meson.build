client_deps += dependency('ncursesw')
client_sources += files(
  'display.c',
  'history.c',
  'listing.c',
  'scene.c',
  'screen.c',
  'view.c',
  'watch.c',
)
