// `gdbg show`.
#pragma once

#include "ui/common/console.h"
#include "ui/program/arguments.h"

MUST_USE gdbg_status *show_model(const struct arguments *arguments, struct console *console);

// `gdbg devices`.
MUST_USE gdbg_status *show_devices(struct console *console);
