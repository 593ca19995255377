unit_tests += {
  'names/address_space': daemon_dep,
  'names/debug_link': symbols_dep,
  'names/demangle': symbols_dep,
  'names/kernel_symbols': symbols_dep,
  'names/maps_file': daemon_dep,
  'names/name_reply': daemon_dep,
  'names/os_release': daemon_dep,
  'names/symbol_table': symbols_dep,
}

executable('symbolize', 'symbolize.c', dependencies: symbols_dep)
