"""TensorFlow 1 sessions: tfdbg's wrapper and hook, and the recorder for unmodified scripts.

Both follow one rule. gdbg gets the graph and the variables. TensorFlow computes whatever else has state, and whatever
gdbg cannot run, and gdbg is fed those tensors.
"""
