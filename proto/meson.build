proto_dir = meson.current_source_dir()
# protoc wants its input spelt like its include path, which @INPUT@ is not.
protoc_c_command = [protoc, '--c_out=@OUTDIR@', '-I', proto_dir]

pcd_proto_file = files('pcd.proto')
pcd_proto = custom_target(
  input: pcd_proto_file,
  output: ['pcd.pb-c.c', 'pcd.pb-c.h'],
  command: [protoc_c_command, proto_dir / 'pcd.proto'],
)
pprof_proto = custom_target(
  input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [protoc_c_command, proto_dir / 'pprof.proto'],
)
otlp_proto = custom_target(
  input: 'otlp.proto',
  output: ['otlp.pb-c.c', 'otlp.pb-c.h'],
  command: [protoc_c_command, proto_dir / 'otlp.proto'],
)

proto_lib = static_library('proto', pcd_proto, pprof_proto, otlp_proto, dependencies: protobuf_c)
proto_dep = declare_dependency(
  link_with: proto_lib,
  sources: [pcd_proto[1], pprof_proto[1], otlp_proto[1]],
  include_directories: '.',
  dependencies: protobuf_c,
)

install_data(pcd_proto_file, install_dir: get_option('datadir') / 'pcd')
