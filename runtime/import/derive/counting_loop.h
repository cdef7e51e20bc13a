// Writes the function that a For node stands for: a While that counts.
#pragma once

#include "runtime/import/derive/writer.h"

// The writer's function is empty, and takes the node's inputs. The loop's condition and step get functions too.
MUST_USE gdbg_status *counting_loop_write(struct function_writer *writer, const struct node *node);
