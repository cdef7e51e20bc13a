#!/usr/bin/env bash
# Unpacks a .deb, and uses all that is in it from another folder: package_test.sh PACKAGE.
set -euo pipefail
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"' ERR
package=$(realpath "$1")
root=$(mktemp --directory)
trap 'rm -rf "$root"' EXIT
dpkg-deb --extract "$package" "$root"
cd "$root"
share=$root/usr/share
examples=$share/doc/gdbg/examples
library=$(find "$root" -name libgdbg.so.1)
export HOME=$root PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=${library%/*}/pkgconfig LD_LIBRARY_PATH=${library%/*}

has() { [[ $1 == *"$2"* ]] || { echo "'$2' is not in: $1"; false; }; }

depends=$(dpkg-deb --field "$package" Depends)
for needed in libopenblas0 libreadline libncursesw libprotobuf-c; do has "$depends" $needed; done

has "$(usr/bin/gdbg run "$examples/classifier.pbtxt" --init init --fetch loss --target train --batch \
    -ex 'run -f has_inf_or_nan')" 'Run 7 has tensors'

# The library exports what the header declares, and nothing else.
diff <(nm --dynamic --defined-only "$library" | sed -n 's/.* [^A] \([^@]*\).*/\1/p' | sort) \
    <(grep -A 1 '^GDBG_\(API\|CHECKED\)' usr/include/gdbg/gdbg.h | grep -o '\bgdbg_[a-z_]*(' | tr -d '(' | sort -u)

read -ra flags <<<"$(pkg-config --cflags --libs gdbg)"
strict=(-Wall -Wextra -Wpedantic -Werror)
cc -std=c99 "${strict[@]}" "$examples/train.c" "${flags[@]}" -o train
cc -std=c99 "${strict[@]}" "$examples/pipeline.c" "${flags[@]}" -pthread -o pipeline
c++ -std=c++11 "${strict[@]}" -x c++ - "${flags[@]}" -o version \
    <<<$'#include <gdbg/gdbg.h>\nint main() { return !gdbg_version(); }'
./version

trained=$(./train "$examples/classifier.pbtxt" <<<'run -f saturated')
has "$trained" 'Run 7 has tensors that pass saturated'
has "$trained" 'step 10: loss'
batches=$(./pipeline <<<'run -f has_inf_or_nan')
has "$batches" 'has tensors that pass has_inf_or_nan'
has "$batches" 'batch 6: mean'
has "$(./pipeline reader <<<$'run\ninfo threads')" reader

page=$(zcat "$share/man/man1/gdbg.1.gz" | groff -man -ww -Tascii -P-cbou 2>warnings)
[[ ! -s warnings ]] || { cat warnings; false; }
has "$page" '--dump-root DIR'
has "$page" 'reverse-continue'

# shellcheck source=/dev/null
source "$share/bash-completion/completions/gdbg"
completed() {
    COMP_WORDS=(gdbg "$@") COMP_CWORD=$#
    _gdbg || true
    echo "${COMPREPLY[*]}"
}
[[ $(completed ins) == inspect ]]
[[ $(completed run model --dump-r) == --dump-root ]]
[[ $(completed show model --dump-r) == '' ]]
[[ $(completed run model --ui c) == curses ]]
[[ $(completed run model -ex reverse-s) == reverse-step ]]

# _arguments is replaced by one that prints what it is offered.
offered=$(zsh -fc '_arguments() { print -l -- "$@" }; words=(gdbg run -) CURRENT=3; source $1' zsh \
    "$share/zsh/vendor-completions/_gdbg")
has "$offered" '*--fetch[A tensor'
echo "The package works."
