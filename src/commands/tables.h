// The tables of commands, one for each file that defines some.
#pragma once

#include "src/commands/command.h"
#include "src/commands/shell_state.h"

extern const struct command running_commands[];
extern const struct command tensor_commands[];
extern const struct command graph_commands[];
extern const struct command source_commands[];
extern const struct command profiling_commands[];
extern const struct command chart_commands[];
extern const struct command comparing_commands[];
extern const struct command filter_commands[];
extern const struct command diagnosing_commands[];
extern const struct command checking_commands[];
extern const struct command hunting_commands[];
extern const struct command stepping_commands[];
extern const struct command position_commands[];
extern const struct command state_commands[];
extern const struct command breakpoint_commands[];
extern const struct command history_commands[];
extern const struct command help_commands[];
extern const struct command general_commands[];
