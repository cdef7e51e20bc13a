#!/usr/bin/env bash
# Tests and times gdbg on a real GPU, from the project's root or from a pack: on_gpu.sh [STAGE...]. `./dev gpu-test`
# runs it. BUILD, CONFORMANCE and WORKLOADS name folders; a stage whose folder is missing is skipped.
set -uo pipefail
exec </dev/null

stages=(tests benchmark conformance)
build=${BUILD:-build}
gdbg=$build/gdbg
export GDBG_TEST_DEVICE=${GDBG_TEST_DEVICE:-GPU:0}

has() { [[ -d $1 ]] || { echo "skipped: there is no $1"; false; }; }

# shellcheck disable=SC2016 # the inner shell expands these
stage_tests() {
    sed "s|^|$build/tests/|" tests/cuda/gpu_tests.txt | xargs -n 1 -P "$(nproc)" bash -c '
        output=$("$0" 2>&1) && status=0 || status=1
        ((status == 0)) || grep -vE "^\[( RUN| +OK|=+| +PASSED)" <<<"$output"
        echo "${0##*/}: $(grep -c "^\[ *OK \]" <<<"$output") of $(grep -c "^\[ RUN" <<<"$output") passed"
        exit $status'
}

# The distribution's NumPy is for its own Python, which may not be the first on the PATH.
python_with_numpy() {
    local python
    for python in python3 /usr/bin/python3; do
        "$python" -c 'import numpy' 2>/dev/null && echo "$python" && return
    done
    echo "The conformance cases need a Python with NumPy." >&2
    false
}

# Every case starts the GPU anew, which adds up to minutes. So whole models come first, and each folder reports at once.
stage_conformance() {
    has "$CONFORMANCE" || return 0
    local python folder status=0
    python=$(python_with_numpy) || return
    for folder in "$CONFORMANCE"/{training,real,formats,ops/*}/; do
        echo "-- ${folder#"$CONFORMANCE"/}"
        "$python" "$CONFORMANCE/run" "$gdbg" "$folder" --extra="--device $GDBG_TEST_DEVICE" --jobs "$(nproc)" ||
            status=1
    done
    return $status
}

stage_benchmark() {
    has "$WORKLOADS" || return 0
    python3 bench/devices.py "$WORKLOADS" --gdbg "$gdbg" --device "$GDBG_TEST_DEVICE" --rounds 2
}

# The test programs are not where gdbg is, so they would not find the plug-in.
plugin=$(realpath -m "$build/runtime/cuda/gdbg-cuda.so")
[[ ! -f $plugin ]] || export GDBG_CUDA_PLUGIN=${GDBG_CUDA_PLUGIN:-$plugin}

# Where NVIDIA's libraries are not the system's, they may have come with a Python package such as PyTorch.
if [[ $("$gdbg" devices) == *"cannot be loaded"* ]]; then
    wheels=$(python3 -c 'import glob, sys; print(*(f for p in sys.path for f in glob.glob(p + "/nvidia/*/lib")), sep=":")')
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$wheels
fi
listing=$("$gdbg" devices) || exit
echo "$listing"
[[ $listing != *"There is no GPU"* ]] || { echo "Skipped."; exit 0; }

(($# == 0)) || stages=("$@")
failed=()
for stage in "${stages[@]}"; do
    echo "== $stage"
    TIMEFORMAT="== $stage took %0R s"
    time "stage_$stage" || failed+=("$stage")
done
((${#failed[@]} == 0)) || { echo "FAILED: ${failed[*]}"; exit 1; }
