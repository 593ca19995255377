# NAME.c tests one subject. The daemon and the client have include roots of their own, so a test
# links one or the other.
unit_tests = {
  'address': stream_dep,
  'analysis': client_dep,
  'bpf_rules': daemon_dep,
  'cgroup': daemon_dep,
  'duration': client_dep,
  'engine_json': daemon_dep,
  'event_spec': daemon_dep,
  'frame': stream_dep,
  'http_reply': daemon_dep,
  'loader': client_dep,
  'pair_map': stream_dep,
  'pcprof': stream_dep,
  'quantity': stream_dep,
  'request': daemon_dep,
  'ring_reader': daemon_dep,
  'rooted_path': daemon_dep,
  'text': stream_dep,
}
subdir('annotate')
subdir('counting')
subdir('diff')
subdir('names')
subdir('recorder')
subdir('runtimes')
subdir('stacks')
subdir('web')

unit_main = static_library('unit_main', 'unit_main.c', dependencies: [stream_dep, cmocka])

foreach path, code : unit_tests
  name = path.split('/')[-1]
  test(
    name,
    executable(name, path + '.c', link_whole: unit_main, dependencies: [code, cmocka]),
    env: test_env,
    suite: 'unit',
  )
endforeach
