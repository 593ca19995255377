# Two more shared libraries would slow the start of every command.
client_deps += dependency('ncursesw', static: true)
client_sources += files(
  'display.c',
  'history.c',
  'listing.c',
  'scene.c',
  'screen.c',
  'view.c',
  'watch.c',
)
