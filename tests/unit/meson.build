# NAME.c tests one subject. The daemon and the client have include roots of their own, so a test
# links one or the other.
unit_tests = {
  'address': stream_dep,
  'address_space': daemon_dep,
  'analysis': client_dep,
  'cgroup': daemon_dep,
  'demangle': symbols_dep,
  'duration': client_dep,
  'engine_json': daemon_dep,
  'event_spec': daemon_dep,
  'expression': daemon_dep,
  'frame': stream_dep,
  'http_reply': daemon_dep,
  'kernel_symbols': symbols_dep,
  'loader': client_dep,
  'maps_file': daemon_dep,
  'pair_map': stream_dep,
  'pcprof': stream_dep,
  'quantity': stream_dep,
  'record': daemon_dep,
  'request': daemon_dep,
  'ring_reader': daemon_dep,
  'symbol_table': symbols_dep,
  'text': stream_dep,
  'unwind_table': symbols_dep,
  'unwinder': daemon_dep,
}

unit_main = static_library('unit_main', 'unit_main.c', dependencies: [stream_dep, cmocka])

foreach name, code : unit_tests
  test(
    name,
    executable(name, name + '.c', link_whole: unit_main, dependencies: [code, cmocka]),
    env: test_env,
    suite: 'unit',
  )
endforeach
