// `gdbg show`.
#pragma once

#include "src/app/arguments.h"
#include "ui/console.h"

MUST_USE gdbg_status *show_model(const struct arguments *arguments, struct console *console);

// `gdbg devices`.
MUST_USE gdbg_status *show_devices(struct console *console);
