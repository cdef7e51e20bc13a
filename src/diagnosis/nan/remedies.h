// What people do about each cause, in the words of the framework that their model came from.
#pragma once

#include "src/diagnosis/nan/cause.h"

struct remedy {
    const char *tensorflow;
    const char *pytorch; // for ONNX models; NULL if it is the same
};

// `remedy` may be NULL.
const char *remedy_for(const struct remedy *remedy, const struct node *node);

// Once the trail's growth is known: improves on the remedy of the cause's rule, if the graph and the clues allow.
// `path` leads from the origin to where it was noticed.
void choose_remedy(struct cause *cause, const value_list *path);
