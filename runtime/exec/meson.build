sources += files(
  'bind.c', 'check.c', 'forecast.c', 'frames.c', 'loops.c', 'order.c', 'partial.c', 'placer.c', 'plan.c', 'program.c', 'prune.c',
  'requests.c', 'run.c', 'run_state.c', 'scheduler.c', 'scheduler_deadlock.c', 'scheduler_runners.c', 'session.c', 'steps.c',
  'unused_outputs.c',
)
