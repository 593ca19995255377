project(
  'pcd',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: [
    'c_std=gnu11',
    'warning_level=2',
    'buildtype=debugoptimized',
    'b_pie=true',
  ],
)

if host_machine.system() != 'linux' or host_machine.cpu_family() not in ['x86_64', 'aarch64']
  error('pcd runs on Linux only, on x86-64 or arm64')
endif

cc = meson.get_compiler('c')
sanitized = get_option('b_sanitize') != 'none'
static_wanted = get_option('static').require(
  not sanitized,
  error_message: 'the sanitizers cannot be linked statically',
).allowed()

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPCD_VERSION="@0@"'.format(meson.project_version()),
  '-DPCD_SANITIZED=@0@'.format(sanitized.to_int()),
  '-DPCD_LIBEXECDIR="@0@"'.format(get_option('prefix') / get_option('libexecdir')),
  '-DPCD_STATIC=0',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wimplicit-fallthrough',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wvla',
    '-fno-strict-aliasing', # libev's watcher macros and protobuf-c's messages both pun types
    '-fstack-clash-protection',
    '-fstack-protector-strong',
  ),
  language: 'c',
)
if get_option('optimization') != '0' and not sanitized
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'c')
endif
add_project_link_arguments('-Wl,-z,relro,-z,now', language: 'c')

capstone = dependency('capstone', static: true, include_type: 'system')
glib = dependency('glib-2.0', version: '>= 2.68', include_type: 'system')
inih = dependency('inih')
openssl = dependency('openssl', version: '>= 3.0')
jansson = dependency('jansson')
libbpf = dependency('libbpf', version: '>= 1.0')
libcap = dependency('libcap')
libdw = dependency('libdw')
libelf = dependency('libelf')
liblzma = dependency('liblzma')
libseccomp = dependency('libseccomp')
libsystemd = dependency('libsystemd')
protobuf_c = dependency('libprotobuf-c')
threads = dependency('threads')
zlib = dependency('zlib')
zstd = dependency('libzstd')
http_parser = cc.find_library('http_parser', has_headers: 'http_parser.h')
libdeflate = cc.find_library('deflate', has_headers: 'libdeflate.h', static: true)
libev = cc.find_library('ev', has_headers: 'ev.h')
libiberty = cc.find_library('iberty', has_headers: 'libiberty/demangle.h')
libm = cc.find_library('m')
has_libpfm = cc.has_header('perfmon/pfmlib.h') # pcd loads it when it needs it
protoc = find_program('protoc')

static_args = [
  '-UPCD_STATIC',
  '-DPCD_STATIC=1',
  '-include', meson.project_source_root() / 'deploy/static/programs.h',
]

subdir('proto')
subdir('common')
subdir('common/http')
subdir('daemon')
subdir('client')
subdir('systemd')
subdir('deploy')
subdir('docs')
subdir('tests')

if static_wanted
  subdir('deploy/static')
  # Defined here so that it lands at the top of the build folder, where pcctl looks for it.
  executable(
    'pcd-static',
    'deploy/static/main.c',
    objects: static_objects,
    dependencies: static_deps,
    link_depends: plain_microhttpd,
    c_args: '-fPIE',
    # Unpacked, the relocations of the libraries' tables take megabytes.
    link_args: ['-static-pie', '-s', '-Wl,--gc-sections,-z,pack-relative-relocs'],
    pie: false, # -pie would ask for the dynamic loader
    override_options: 'werror=false', # glibc warns of name lookups, which main.c makes safe
    install: true,
    install_dir: get_option('libexecdir') / 'pcd',
  )
endif
