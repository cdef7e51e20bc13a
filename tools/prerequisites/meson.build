# Names everything that the build lacks at once, by its Debian package. ./dev installs the same ones.
missing = []
if not add_languages('cpp', native: false, required: false)
  missing += 'g++'
endif
foreach program, package : {'awk': 'mawk', 'pkg-config': 'pkg-config', 'protoc-c': 'protobuf-c-compiler'}
  if not find_program(program, required: false).found()
    missing += package
  endif
endforeach
if not cc.find_library('farmhash', required: false).found()
  missing += 'libfarmhash-dev'
endif
foreach name, package : {
  'fftw3': 'libfftw3-dev',
  'icu-uc': 'libicu-dev',
  'jansson': 'libjansson-dev',
  'libisal': 'libisal-dev',
  'libjpeg': 'libjpeg-dev',
  'libpcre2-8': 'libpcre2-dev',
  'libpng': 'libpng-dev',
  'libprotobuf-c': 'libprotobuf-c-dev',
  'libxxhash': 'libxxhash-dev',
  'libzip': 'libzip-dev',
  'ncursesw': 'libncurses-dev',
  're2': 'libre2-dev',
  'readline': 'libreadline-dev',
  'sleef': 'libsleef-dev',
  'snappy': 'libsnappy-dev',
  'zlib': 'zlib1g-dev',
} + (get_option('wheel') ? {} : {'cmocka': 'libcmocka-dev'})
  if not dependency(name, required: false, include_type: 'system').found()
    missing += package
  endif
endforeach

if missing.length() > 0
  error('gdbg needs system packages that are missing. On Debian or Ubuntu:\n\n    sudo apt install',
    ' '.join(missing) + '\n')
endif
