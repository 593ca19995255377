/* command_flags.h: the command after `--`, and the flags that go with it. */
#pragma once

#include "commands/command.h"
#include "stream/wire.h"

/* Gives pcctl's own exit status. `command` may have no arguments. If it has, and its status is to
 * be pcctl's, that goes in `command_status`. */
typedef int command_user_fn(struct command_line *line, Pcd__Command *command, int *command_status,
                            struct error *err);
/* Takes what follows `--` off the line, calls `use`, and gives the exit status. */
int command_flags_run(struct command_line *line, command_user_fn *use, struct error *err);

/* Their settings are that command. */
extern const struct flag command_flags[];

bool command_flags_check(const Pcd__Command *command, const struct command_line *line,
                         struct error *err);
/* For data that was to go to standard output. Always yields false. */
bool command_flags_refuse_stdout(struct error *err);
