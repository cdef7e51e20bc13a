# Warnings are errors in .ci/run, but not here: a newer compiler's new warning must not stop a user's build.
project('gdbg', 'c', version: '0.1.0', meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'buildtype=release', 'warning_level=2'])

cc = meson.get_compiler('c')
subdir('tools/prerequisites')
add_project_arguments(
  '-D_GNU_SOURCE', '-DGDBG_VERSION="@0@"'.format(meson.project_version()),
  # TensorFlow's numbers: integers wrap, and floats vectorise without fast-math or fused rounding.
  '-fwrapv', '-fno-math-errno', '-fno-trapping-math', '-ffp-contract=off',
  # One set of objects makes both the program and the shared library. With their names hidden, PIC costs nothing.
  '-fvisibility=hidden',
  '-Wshadow', '-Wvla', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2',
  # Tables leave trailing fields out.
  '-Wno-missing-field-initializers',
  language: 'c')

libraries = [cc.find_library('m'), dependency('threads'), cc.find_library('dl')]
foreach name : ['jansson', 'libpcre2-8', 'libxxhash', 'libprotobuf-c', 'libisal', 'libzip', 'libpng', 'libjpeg', 'sleef', 'fftw3']
  libraries += dependency(name, include_type: 'system')
endforeach
common = {'include_directories': include_directories('.'), 'implicit_include_directories': false, 'dependencies': libraries}

# Each folder adds its files to `sources`, libraries built with flags of their own to `parts`, and anything else that
# it links with to `libraries`.
sources = []
parts = []
# Where pip wants the program and the library: laid out as in a build folder, inside the package.
wheel = get_option('wheel')
native_folder = wheel ? import('python').find_installation().get_install_dir(pure: false) / 'gdbg/native' : ''
installed = [] # what `meson install --no-rebuild` needs
subdir('base')
subdir('proto')
subdir('runtime')
subdir('dumps')
subdir('src')
subdir('ui')

core = static_library('core', sources, link_whole: parts, kwargs: common + {'dependencies': libraries})
core_dep = declare_dependency(link_with: core, dependencies: libraries, include_directories: include_directories('.'))

# Linked whole, so that a name defined twice is an error and not the linker's silent choice.
gdbg = executable('gdbg', program_sources, link_whole: core, kwargs: common + {'dependencies': libraries}, install: true,
  # A sanitizer's tables would take a third of a short run to relocate.
  link_args: get_option('b_sanitize') == 'none' ? [] : ['-no-pie'],
  install_dir: wheel ? native_folder : get_option('bindir'))

exports = meson.current_source_dir() / 'ui/library/exports.map'
libgdbg = shared_library('gdbg', library_sources, link_with: core,
  # Its threads' code and its signal handlers must not be unloaded under them.
  link_args: ['-Wl,--version-script=' + exports, '-Wl,-z,nodelete'], link_depends: exports, install: true,
  # A wheel cannot hold the links that come with a version.
  kwargs: common + {'dependencies': libraries} + (wheel ? {'install_dir': native_folder} : {'version': '1.0.0'}))
if wheel
  subdir('python')
  subdir_done()
endif
installed += [gdbg, libgdbg]
libgdbg_dep = declare_dependency(link_with: libgdbg, include_directories: include_directories('include'))

install_headers('include/gdbg/gdbg.h', subdir: 'gdbg')
# Spelt out, since Meson would make users install the headers of every library that ours links with.
import('pkgconfig').generate(name: 'gdbg', description: 'Runs and debugs TensorFlow models',
  libraries: ['-L${libdir}', '-lgdbg'])
doc_folder = get_option('datadir') / 'doc/gdbg'
install_data('README.md', install_dir: doc_folder)
install_subdir('docs', install_dir: doc_folder)

subdir('bench')
subdir('examples')
subdir('tools')
alias_target('installed', installed)
subdir('tests')
