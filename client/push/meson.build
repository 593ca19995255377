# Only its headers: the library is loaded when it is needed.
client_deps += dependency('libcurl', version: '>= 7.66', include_type: 'system').partial_dependency(
  compile_args: true,
  includes: true,
)
client_sources += files(
  'courier.c',
  'header_file.c',
  'libcurl.c',
  'otlp.c',
  'packer.c',
  'parcel.c',
  'protocol.c',
  'pyroscope.c',
  'shift.c',
  'spool.c',
  'supply.c',
  'tags.c',
  'tidings.c',
  'upload.c',
)
