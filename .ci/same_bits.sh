#!/usr/bin/env bash
# Stands in for the program $GDBG under a conformance check, and fails a case whose --out differs on 1 and 4 threads.
set -uo pipefail

words=("$@")
for i in "${!words[@]}"; do
    [[ ${words[i]} == --out ]] && out=${words[i + 1]}
done
"$GDBG" "$@" --threads 1 || exit
mv "$out" "$out.1"
"$GDBG" "$@" --threads 4 || exit
cmp "$out.1" "$out" >&2
