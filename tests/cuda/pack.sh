#!/usr/bin/env bash
# Packs what on_gpu.sh needs into a new folder, for a machine on which nothing can be installed: pack.sh FOLDER. That
# machine brings a C library no older than this one's, NVIDIA's libraries, and Python with NumPy.
set -euo pipefail

most_bytes=60000000
folder=$1
build=${BUILD:-build}
plugin=runtime/cuda/gdbg-cuda.so
[[ -f $build/$plugin ]] || { echo "There is nothing to pack: the CUDA plug-in has not been built."; exit 1; }
mkdir "$folder"
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

mapfile -t programs < <(echo gdbg; sed 's|^|tests/|' tests/cuda/gpu_tests.txt)
for file in "${programs[@]}" $plugin; do install -Ds "$build/$file" "$tree/build/$file"; done
cp --parents -r examples tests/kernels/*.cases tests/cuda/{on_gpu.sh,gpu_tests.txt} bench/{devices,measure}.py "$tree"
[[ ! -d $CONFORMANCE ]] || cp -rL "$CONFORMANCE" "$tree/conformance"
[[ ! -d $WORKLOADS ]] || cp -rL "$WORKLOADS" "$tree/workloads"
[[ ! -x /usr/bin/time ]] || install -D /usr/bin/time "$tree/bin/time"

# gdbg loads OpenBLAS itself. The C and C++ libraries must be the machine's own.
openblas=$(PATH=$PATH:/sbin ldconfig -p | awk '$1 == "libopenblas.so.0" && !found++ { print $NF }')
mkdir "$tree/lib"
{ echo "$openblas"; ldd "$openblas" "${programs[@]/#/$build/}" | awk '$2 == "=>" { print $3 }'; } |
    grep -vE '/lib(c|m|dl|pthread|rt|gcc_s|stdc\+\+)\.so' | sort -u | xargs cp -L -t "$tree/lib"

tar -c -C "$tree" . | xz -2 -T0 >"$folder/files.tar.xz"
cat >"$folder/run" <<'END'
#!/usr/bin/env bash
# Tests and times gdbg on this machine's GPU: run [tests] [benchmark] [conformance]
set -euo pipefail
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
python3 -W ignore::DeprecationWarning -m tarfile --extract "$(dirname "$0")/files.tar.xz" "$tree"
cd "$tree"
export PATH=$PATH:$tree/bin LD_LIBRARY_PATH=$tree/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
BUILD=build CONFORMANCE=conformance WORKLOADS=workloads bash tests/cuda/on_gpu.sh "$@"
END
chmod +x "$folder/run"

bytes=$(du -sb "$folder" | cut -f1)
echo "Packed $((bytes / 1000000)) MB. On the machine with the GPU: $folder/run"
((bytes < most_bytes)) || { echo "That is too much. Write the workloads with make_workloads.py --compressible."; exit 1; }
