#!/usr/bin/env bash
# Packs all that the GPU's test needs into a new folder, for a machine on which nothing can be installed: pack.sh FOLDER,
# from the project's root. That machine brings a C library no older than this one's, NVIDIA's libraries, and Python with
# NumPy. BUILD, CONFORMANCE and WORKLOADS are as for ./dev. A rehearsal sets UNCOMPRESSED, and has no limit on its size.
set -euo pipefail

most_bytes=60000000 # of the pack and the project together
folder=$1
here=tests/cuda/on_gpu
plugin=${GDBG_CUDA_PLUGIN:-$BUILD/runtime/cuda/gdbg-cuda.so}
IFS=: read -ra sources <<<"$WORKLOADS"

refuse() { echo "$*" >&2; exit 1; }
[[ ! -e $folder ]] || refuse "$folder exists."
[[ -f $plugin ]] || refuse "There is nothing to pack: the CUDA plug-in has not been built."
[[ -f $CONFORMANCE/run ]] || refuse "There are no conformance cases in $CONFORMANCE."
for each in "${sources[@]}"; do
    compgen -G "$each/*/workload.json" >/dev/null || refuse "There are no workloads in $each. bench/make_workloads.py writes them."
done
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

mapfile -t programs < <(printf '%s\n' gdbg tests/many_runs; awk '{ print "tests/" $2 }' tests/cuda/gpu_tests.txt)
for file in "${programs[@]}"; do install -Ds "$BUILD/$file" "$tree/build/$file"; done
install -Ds "$plugin" "$tree/build/runtime/cuda/gdbg-cuda.so"
cp --parents -r examples tests/kernels/*.cases tests/cuda/gpu_tests.txt $here/{*.py,with_numpy.sh} bench/{measure,pytorch_peer}.py "$tree"
cp -rL --no-preserve=mode "$CONFORMANCE" "$tree/conformance"
# xz does better with arrays that have not been deflated.
python3 - "$tree/conformance" <<'END'
import pathlib, sys, zipfile
for path in pathlib.Path(sys.argv[1]).rglob("*.npz"):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w") as new:
        for name, content in members.items():
            new.writestr(zipfile.ZipInfo(name), content)
END
$here/with_numpy.sh $here/weights.py "$tree/workloads" "${sources[@]}"

# gdbg loads OpenBLAS itself. The C and C++ libraries must be the machine's own.
openblas=$(PATH=$PATH:/sbin ldconfig -p | awk '$1 == "libopenblas.so.0" && !found++ { print $NF }')
mkdir "$tree/lib"
{ echo "$openblas"; ldd "$openblas" "${programs[@]/#/$BUILD/}" | awk '$2 == "=>" { print $3 }'; } |
    grep -vE '/lib(c|m|dl|pthread|rt|gcc_s|stdc\+\+)\.so' | sort -u | xargs cp -L -t "$tree/lib"

# Most of ICU's data is for locales and dictionaries, of which gdbg uses none. It needs the converters.
trim_icu() (
    name=$(nm -D --defined-only "$1" | grep -oE 'icudt[0-9]+')
    mkdir "$tree/icu" && cd "$tree/icu"
    objcopy -O binary -j .rodata "$1" "${name}l.dat"
    PATH=$PATH:/usr/sbin
    icupkg --list "${name}l.dat" | grep -vE '\.(cnv|icu)$' >unused.txt
    icupkg --remove unused.txt "${name}l.dat"
    printf '.section .rodata\n.balign 16\n.globl %s\n.type %s, %%object\n%s: .incbin "%s"\n.size %s, . - %s\n' \
        "$name"{_dat,_dat,_dat,l.dat,_dat,_dat} | cc -x assembler - -shared -nostdlib -Wl,-z,noexecstack -o "$1"
    rm -r "$tree/icu"
)
trim_icu "$tree"/lib/libicudata.so.*

# archive NAME XZ_OPTIONS FOLDER...
archive() {
    local compress
    read -ra compress <<<"xz $2"
    [[ -z ${UNCOMPRESSED:-} ]] || compress=(cat)
    tar -c --sort=name -C "$tree" "${@:3}" | "${compress[@]}" >"$folder/$1.part"
}
mkdir -p "$folder"
archive libraries '--x86 --lzma2=preset=6,nice=32,depth=12' lib &
libraries_job=$!
# The window holds a whole program, so that each further one costs little.
archive programs --lzma2=preset=3,dict=16MiB bench build examples tests &
programs_job=$!
# These are mostly floats, of four bytes each.
archive cases --lzma2=preset=2,dict=8MiB,lc=1,lp=2 conformance workloads
wait $libraries_job
wait $programs_job

cat >"$folder/run" <<'END'
#!/usr/bin/env bash
# Tests and times gdbg on this machine's GPU, in under 8 minutes. --help says more.
set -euo pipefail
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
printf '%s\0' "$(dirname "$0")"/*.part |
    xargs -0 -P 3 -I PART python3 -W ignore::DeprecationWarning -m tarfile --extract PART "$tree"
echo "Unpacked in $SECONDS s."
"$tree"/tests/cuda/on_gpu/{with_numpy.sh,main.py} --libraries "$tree/lib" --conformance "$tree/conformance" \
    --workloads "$tree/workloads" "$@"
END
chmod +x "$folder/run"

bytes=$(du -sb "$folder" | cut -f1)
project=$({ git ls-files -z | xargs -0 cat; } 2>/dev/null | wc -c || true)
echo "Packed $((bytes / 1000000)) MB, beside the project's $((project / 1000000)). On the machine with the GPU: $folder/run"
[[ -n ${UNCOMPRESSED:-} ]] || ((bytes + project <= most_bytes)) || refuse "Together they are over $((most_bytes / 1000000)) MB."
