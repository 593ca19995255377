/* agent.c: `pcctl agent`, the far end of ssh:// and docker://. */
#include "agent/agent.h"

#include <fcntl.h>

#include "commands/command.h"

int command_agent(struct command_line *line, struct error *err)
{
    if (!options_parse(line, (struct flag_group[]){{0}}, err))
        return EXIT_USAGE;
    if (line->wants_help)
        return EXIT_DONE;
    if (line->operands[0] || isatty(STDIN_FILENO) || line->n_endpoints > 1) {
        error_set(err, ERROR_USAGE, 0, "use `pcctl --host ssh://HOST`, which runs it there",
                  "the agent speaks pcd's protocol on its standard input, and takes no arguments");
        return EXIT_USAGE;
    }
    agent_run(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0),
              line->endpoints, false);
    return EXIT_DONE;
}
