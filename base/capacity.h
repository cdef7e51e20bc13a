// How much of the machine this process may use.
#pragma once

#include "base/compiler.h"

// The machine's memory, or less if a cgroup says so.
uint64_t capacity_memory(void);
// The CPUs that it may run on, or fewer if a cgroup gives it the time of fewer.
int capacity_cpus(void);

// The tightest limits of the process's cgroups and their parents, of version 1 or 2. UINT64_MAX is none. `root` goes
// before every path, and is "" for the real ones.
uint64_t cgroup_memory(const char *root);
uint64_t cgroup_cpus(const char *root); // rounded up
