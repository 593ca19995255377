/* diff.c: `pcctl diff`. */
#include "commands/command.h"

int command_diff(G_GNUC_UNUSED struct command_line *line, struct error *err)
{
    error_set(err, ERROR_UNSUPPORTED, 0, NULL, "`pcctl diff` is not built yet");
    return exit_status_of(err);
}
