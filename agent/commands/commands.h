/* picket-agent's commands, one to a file. */
#ifndef AGENT_COMMANDS_COMMANDS_H
#define AGENT_COMMANDS_COMMANDS_H

#include "proto/host/cli.h"

extern const struct command command_run, command_sample, command_record, command_status;

#define ROOT_OPTION(target)                                                                        \
    {                                                                                              \
        "root", OPTION_TEXT, target, "DIR", "stands before /proc (default /)"                      \
    }

#endif
