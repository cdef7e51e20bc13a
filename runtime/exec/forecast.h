// Uses idle threads on the calls that a kernel says are coming. A function that is pure, and that nobody is watching,
// is run for several arguments at once; when a call does come, its results are there. Nothing else can tell: calls
// begin and end in the same order, and one that fails is made again in the ordinary way.
#pragma once

#include "runtime/exec/machine.h"

struct forecast;
void forecast_free(struct forecast *forecast);

// For a requested call that has just been given its frame. Moves it to its end, if its results are or can be made
// ready.
void forecast_complete_call(struct run *run, const struct call_request *request, const atomic_bool *interrupt);
