// The first page of a session: what the model is, and what to try.
#pragma once

#include "src/debugger/queries.h"
#include "src/page/page.h"

// For a model that runs.
void model_greeting_view(const struct debugger *debugger, struct page *page);
