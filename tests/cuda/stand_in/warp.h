// The threads of a warp, as fibers that take turns between one shuffle and the next.
#pragma once

// Calls `work(context)` on the 32 threads of the current block from `first_thread` on. One call at a time.
void warp_run(unsigned first_thread, void (*work)(const void *context), const void *context);
