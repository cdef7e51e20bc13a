"""Records TensorFlow 2 programs: Keras's fit, loops round a tf.function, and eager loops with a GradientTape.

The program's own traced functions are what runs, with a few nodes added that hand over what a replay could not compute.

    function_defs   reads and edits FunctionDefs
    plan            finds a step's cuts, the tensors to keep, and its losses
    taps            rewrites a function so that it hands those over
    cuts, export    rewrite it so that it is fed them instead, and make one GraphDef of a loop's steps
    rerun           has TensorFlow do the steps again, for what was too costly to keep
    traced          finds the steps of a traced function, and runs it with its taps
    eager           turns the ops of an eager step into a function
    step, loop      a step and its runs; the variables and the record of one training loop
    recorder        stands between the program and TensorFlow
    keras           the lines on which Keras's layers were made
    saved_model     a Keras model as a SavedModel
    one_line        the callback and the wrapper
"""
