# Objects, not archives: linking an archive would bring its shared libraries along.
static_objects = []
foreach lib : [
  proto_lib,
  stream_lib,
  symbols_lib,
  daemon_lib,
  static_daemon_lib,
  static_client_lib,
  static_namer_lib,
]
  static_objects += lib.extract_all_objects(recursive: false)
endforeach

# docs/containers.md lists these with their licences.
static_deps = [libm, threads]
foreach name : [
  'capstone',
  'glib-2.0',
  'inih',
  'jansson',
  'libbpf',
  'libcap',
  'libdw',
  'libelf',
  'liblzma',
  'libnghttp2',
  'libprotobuf-c',
  'libseccomp',
  'libzstd',
  'ncursesw',
  'openssl',
  'zlib',
]
  static_deps += dependency(name, static: true)
endforeach
foreach name : ['deflate', 'ev', 'http_parser', 'iberty']
  static_deps += cc.find_library(name, static: true)
endforeach

# Without GnuTLS, which plain HTTP never calls and the image has no room for: see mhd.c.
plain_microhttpd = custom_target(
  input: libmicrohttpd.get_variable(pkgconfig: 'libdir') / 'libmicrohttpd.a',
  output: 'libmicrohttpd.a',
  command: [find_program('objcopy'), '-w', '--weaken-symbol=gnutls_*', '@INPUT@', '@OUTPUT@'],
)
# Not link_with, which adds a run path: glibc aborts a static program that has one.
static_deps += declare_dependency(link_args: plain_microhttpd.full_path())
