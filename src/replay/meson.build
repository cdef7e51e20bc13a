sources += files(
  'driver.c',
  'moments.c',
  'thread_observer.c',
  'timeline.c',
  'waypoint.c',
)
