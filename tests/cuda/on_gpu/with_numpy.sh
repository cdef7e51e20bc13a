#!/usr/bin/env bash
# Runs a Python that has NumPy. The distribution's NumPy is for its own Python, which may not be the first on the PATH.
for python in python3 /usr/bin/python3; do
    "$python" -c 'import numpy' 2>/dev/null && exec "$python" "$@"
done
echo "The GPU's test needs a Python with NumPy." >&2
exit 1
