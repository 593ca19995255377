#include "commands/command_flags.h"

#include <string.h>

static Pcd__Command split(struct command_line *line)
{
    Pcd__Command command = PCD__COMMAND__INIT;
    int at = 1;
    while (at < line->argc && strcmp(line->argv[at], "--") != 0)
        at++;
    command.arguments = g_new(ProtobufCBinaryData, (size_t)line->argc);
    for (int i = at + 1; i < line->argc; i++)
        command.arguments[command.n_arguments++] = message_bytes(line->argv[i]);
    line->argv[line->argc = at] = NULL;
    return command;
}

static void clear(Pcd__Command *command)
{
    g_free(command->arguments);
}

static bool set_workdir(void *command, G_GNUC_UNUSED const struct flag *flag, const char *value,
                        G_GNUC_UNUSED struct error *err)
{
    ((Pcd__Command *)command)->workdir = message_bytes(value);
    return true;
}

const struct flag command_flags[] = {
    {"workdir", 0, "DIR", "the folder to run it in", set_workdir, 0},
    {0},
};

bool command_flags_check(const Pcd__Command *command, const struct command_line *line,
                         struct error *err)
{
    if (!command->n_arguments)
        return !command->workdir.len ||
               error_set(err, ERROR_USAGE, 0, "add one after --", "--workdir is for a command");
    const char *url = line->endpoints[0].url;
    if (line->n_endpoints > 1 || (url && g_ascii_strncasecmp(url, "tcp", strlen("tcp")) == 0))
        return error_set(err, ERROR_USAGE, 0, "use one --host, with ssh:// for another machine",
                         "a command runs on one host, and pcd itself never runs one");
    return true;
}

bool command_flags_refuse_stdout(struct error *err)
{
    return error_set(err, ERROR_USAGE, 0, "name a file with -o",
                     "standard output is the command's");
}

int command_flags_run(struct command_line *line, command_user_fn *use, struct error *err)
{
    __attribute__((cleanup(clear))) Pcd__Command command = split(line);
    int command_status = -1;
    int status = use(line, &command, &command_status, err);
    if (!command.n_arguments || line->wants_help)
        return status;
    if (status == EXIT_DONE)
        *err = (struct error){0};
    return command_status >= 0 ? command_status : EXIT_FAILED_WITH_COMMAND;
}
