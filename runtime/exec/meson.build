sources += files(
  'bind.c', 'check.c', 'finiteness.c', 'forecast.c', 'frames.c', 'fusion.c', 'loops.c', 'order.c', 'partial.c',
  'placer.c', 'plan.c', 'program.c', 'prune.c',
  'requests.c', 'run.c', 'run_state.c', 'scheduler.c', 'scheduler_deadlock.c', 'scheduler_runners.c', 'session.c', 'steps.c',
  'unused_outputs.c',
)
