#!/usr/bin/env bash
# Makes a .deb in a build folder whose `installed` target is up to date, and prints its path: package.sh BUILD.
set -euo pipefail
umask 022
build=$(realpath "$1")
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
cd "$work"

# An installed tree can be moved, and only the pkg-config file knows its prefix.
meson install -C "$build" --no-rebuild --quiet --destdir "$work/installed"
pc=$(find installed -name gdbg.pc)
prefix=$(sed -n 's/^prefix=//p' "$pc")
version=$(sed -n 's/^Version: //p' "$pc")
sed -i 's|^prefix=.*|prefix=/usr|' "$pc"
tree=debian/gdbg
mkdir -p $tree/DEBIAN
mv "installed$prefix" $tree/usr
mv $tree/usr/share/zsh/{site-functions,vendor-completions}
gzip -9n $tree/usr/share/man/man1/gdbg.1

# The CUDA plug-in is left out of the dependencies, since it is loaded only when a GPU is asked for.
mapfile -t programs < <(find $tree -type f \( -path '*/bin/*' -o -name 'libgdbg.so.*' \))
strip --strip-unneeded "${programs[@]}"
touch debian/control
depends=$(dpkg-shlibdeps -O --warnings=0 "${programs[@]}" | sed -n 's/^shlibs:Depends=//p')
architecture=$(dpkg --print-architecture)

echo "activate-noawait ldconfig" >$tree/DEBIAN/triggers
echo "libgdbg 1 gdbg (>= $version)" >$tree/DEBIAN/shlibs
cat >$tree/DEBIAN/control <<END
Package: gdbg
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-Local build} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du --summarize --block-size=1K $tree/usr | cut -f 1)
Depends: $depends, libopenblas0
Suggests: bash-completion, pkg-config
Section: devel
Priority: optional
Description: gdb for computation graphs
 gdbg opens a TensorFlow model, with no Python or TensorFlow, runs it on its
 own runtime, and lets you browse, filter and step through every tensor.
 Its library puts the same debugger round a C program's session.
END
package=$build/gdbg_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build $tree "$package" >/dev/null
echo "$package"
