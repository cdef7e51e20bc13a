sources += files('scheduler.c', 'scheduler_deadlock.c', 'scheduler_runners.c')
