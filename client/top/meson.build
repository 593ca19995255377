# Two more shared libraries would slow the start of every command.
client_deps += dependency('ncursesw', static: true)
configure_file(
  output: 'xterm_entry.h',
  configuration: {
    'XTERM_ENTRY': '"@0@"'.format(
      run_command('infocmp', '-0', '-q', '-Q2', 'xterm', check: true).stdout().strip(),
    ),
  },
)
client_sources += files(
  'display.c',
  'history.c',
  'listing.c',
  'scene.c',
  'screen.c',
  'view.c',
  'watch.c',
)
