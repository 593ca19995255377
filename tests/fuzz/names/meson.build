fuzz_targets += {
  'names/kallsyms': symbols_dep,
  'names/maps_file': daemon_dep,
}
