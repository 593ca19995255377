/* command_flags.h: the command after `--`, and the flags that go with it. */
#pragma once

#include "commands/destinations.h"
#include "stream/wire.h"

/* Takes what follows `--` off the line. It borrows from argv, and may have no arguments. */
Pcd__Command command_flags_split(struct command_line *line);
void command_flags_clear(Pcd__Command *command);

/* Their settings are that command. */
extern const struct flag command_flags[];

bool command_flags_check(const Pcd__Command *command, const struct command_line *line,
                         const struct destinations *destinations, struct error *err);
