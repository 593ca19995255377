ipc_dir = meson.current_source_dir()
ipc_sources = []
ipc_headers = []
foreach name : ['ipc', 'lookup']
  generated = custom_target(
    input: ['ipc.proto', 'lookup.proto', pcd_proto_file],
    output: [name + '.pb-c.c', name + '.pb-c.h'],
    command: [protoc_c_command, '-I', ipc_dir, ipc_dir / name + '.proto'],
  )
  ipc_sources += generated[0]
  ipc_headers += generated[1]
endforeach
