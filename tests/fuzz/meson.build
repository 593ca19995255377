# NAME.c is the target, and corpus/NAME holds its seeds.
fuzz_targets = {
  'address': stream_dep,
  'config': daemon_dep,
  'duration': client_dep,
  'engine_reply': daemon_dep,
  'event_spec': daemon_dep,
  'kernel_btf': daemon_dep,
  'pcprof': client_dep,
  'proc_text': daemon_dep,
  'quantity': stream_dep,
  'recording': client_dep,
  'request': daemon_dep,
}
subdir('annotate')
subdir('counting')
subdir('diff')
subdir('modes')
subdir('names')
subdir('pods')
subdir('push')
subdir('recorder')
subdir('runtimes')
subdir('stacks')
subdir('views')
subdir('web')

if get_option('fuzz')
  if cc.get_id() != 'clang'
    error('-Dfuzz=true needs clang: tests/fuzz/run sets up such a build')
  endif
  fuzz_main = declare_dependency(link_args: '-fsanitize=fuzzer')
  replay_flags = ['-runs=0']
else
  fuzz_main = declare_dependency(
    link_whole: static_library('replay', 'replay.c', dependencies: stream_dep),
  )
  replay_flags = []
endif

foreach path, code : fuzz_targets
  name = path.split('/')[-1]
  test(
    name,
    executable(name, path + '.c', dependencies: [code, fuzz_main]),
    args: [replay_flags, meson.current_source_dir() / 'corpus' / name],
    env: test_env,
    suite: 'replay',
  )
endforeach
