/* web.c: `pcctl web`. */
#include "commands/command.h"

int command_web(G_GNUC_UNUSED struct command_line *line, struct error *err)
{
    error_set(err, ERROR_UNSUPPORTED, 0, NULL, "`pcctl web` is not built yet");
    return exit_status_of(err);
}
