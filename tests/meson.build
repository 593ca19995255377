cmocka = dependency('cmocka', required: get_option('tests'))

# Left alone, GLib and UBSan report a fault and carry on, and GLib's slices hide leaks.
test_env = {
  'G_DEBUG': 'fatal-warnings',
  'G_SLICE': 'always-malloc',
  'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
}

if cmocka.found()
  subdir('unit')
endif
if cmocka.found() or get_option('fuzz')
  subdir('fuzz')
endif
