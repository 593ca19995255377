/* main.c: finds the command on pcctl's command line, and runs it. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "commands/command.h"

static const struct command {
    const char *name;
    const char *usage;
    const char *job;
    command_fn *run;
} commands[] = {
    {"ps", "[--json]", "list the containers that can be profiled", command_ps},
    {"profile", "[TARGET]... [FLAGS] [-- COMMAND...]", "record where a target runs, waits or grows",
     command_profile},
    {"stat", "[TARGET]... [FLAGS] [-- COMMAND...]", "count a target's events, in all or by process",
     command_stat},
    {"top", "TARGET... [FLAGS]", "watch a target's hot functions, live", command_top},
    {"snapshot", "TARGET... [FLAGS]", "say in a few seconds what limits a container",
     command_snapshot},
    {"stacks", "TARGET... [--json]", "show where every thread is right now", command_stacks},
    {"report", "FILE... [FLAGS]", "show, merge or convert saved profiles", command_report},
    {"annotate", "FILE FUNCTION [FLAGS]", "show a function's cost by source line and instruction",
     command_annotate},
    {"diff", "BASE NEW [FLAGS]", "compare profiles, or gate a build on the change", command_diff},
    {"web", "[FILE]... [FLAGS]", "record, read and compare profiles in a browser", command_web},
    {"push", "TARGET... --url URL [FLAGS]", "send profiles to a profile store, continuously",
     command_push},
    {"recall", "TARGET... --since T [FLAGS]", "fetch a past time from the flight recorder",
     command_recall},
    {"doctor", "[--json]", "try what profiling needs, and say how to fix what fails",
     command_doctor},
    {"keygen", "DIR --name HOST [--listen ADDRESS]",
     "write a certificate, a token and a config for TCP", command_keygen},
    {"agent", "", "the far end of ssh://, docker:// and kubectl://", command_agent},
};

static void print_help(void)
{
    puts("Usage: pcctl [--host URL] COMMAND [FLAGS]\n\n"
         "Shows where a container spends its time, with no change to the container:\n"
         "  sudo pcctl profile --container NAME\n\n"
         "Commands:");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-9s %s\n", commands[i].name, commands[i].job);
    puts("\n`pcctl COMMAND --help` lists a command's flags, and `pcctl --version` the version.");
}

/* The index of the first word that is not a general flag or its value. */
static int find_command_word(int argc, char **argv)
{
    int at = 1;
    while (at < argc && options_general_words(argv[at]))
        at += options_general_words(argv[at]);
    return at;
}

static int run(int argc, char **argv, struct error *err)
{
    int at = find_command_word(argc, argv);
    const char *word = at < argc ? argv[at] : NULL;
    if (!word) {
        error_set(err, ERROR_USAGE, 0,
                  "try `pcctl profile --container NAME`; `pcctl --help` has more",
                  "no command was given");
        return EXIT_USAGE;
    }
    if (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help")) {
        print_help();
        return EXIT_DONE;
    }
    if (!strcmp(word, "--version")) {
        puts("pcctl " PCD_VERSION);
        return EXIT_DONE;
    }

    struct text_guess guess = {.typed = word};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (!strcmp(word, commands[i].name)) {
            /* The command goes first, and the flags from before it follow as its own. */
            memmove(argv + 2, argv + 1, (size_t)(at - 1) * sizeof *argv);
            argv[1] = (char *)word;
            return commands[i].run(
                &(struct command_line){argc - 1, argv + 1, .usage = commands[i].usage}, err);
        }
        text_guess_consider(&guess, commands[i].name);
    }
    error_set(err, ERROR_USAGE, 0, "the command comes first; `pcctl --help` lists them",
              "unknown command \"%s\"", word);
    if (guess.best)
        error_hint(err, "did you mean \"%s\"? `pcctl --help` lists the commands", guess.best);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct error err;
    int status = run(argc, argv, &err);
    if (status != EXIT_DONE && *err.cause)
        error_print(&err, "pcctl");
    return status;
}
