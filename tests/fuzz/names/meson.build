fuzz_targets += {
  'names/debug_link': symbols_dep,
  'names/kallsyms': symbols_dep,
  'names/maps_file': daemon_dep,
  'names/os_release': daemon_dep,
  'names/symbolizer': symbols_dep,
}
