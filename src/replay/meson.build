sources += files(
  'driver.c',
  'thread_observer.c',
  'timeline.c',
  'waypoint.c',
)
