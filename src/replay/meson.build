sources += files(
  'driver.c',
  'fidelity.c',
  'moments.c',
  'thread_observer.c',
  'timeline.c',
  'waypoint.c',
)
