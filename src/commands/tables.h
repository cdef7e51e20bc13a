// The tables of commands, one for each file that defines some.
#pragma once

#include "src/commands/command.h"

extern const struct command running_commands[], listing_commands[], printing_commands[], graph_commands[],
    filter_commands[], stepping_commands[], breakpoint_commands[], info_commands[], history_commands[], help_commands[],
    general_commands[];
