#include "commands/command.h"

int command_doctor(G_GNUC_UNUSED struct command_line *line, struct error *err)
{
    error_set(err, ERROR_UNSUPPORTED, 0, NULL, "this pcctl has no checks");
    return EXIT_FAILED;
}
