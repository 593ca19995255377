/* tasks.h: work done in child processes, so that no host and no file can stall or crash the server.
 * The server has one thread, so a child may simply carry on with a copy of its memory. */
#pragma once

#include "commands/command.h"

struct task_plan {
    /* In the child. What it writes to standard output goes to `output`. */
    bool (*run)(void *context, struct error *err);
    /* In the server, once the child has ended. `failure` is NULL if there was none. */
    void (*end)(void *context, const struct error *failure);
    void *context;
    int output;
    const GArray *inputs; /* the other descriptors that stay open in the child, or NULL */
    /* It has something to save when it is told to stop, and must not draw on the terminal. */
    bool is_recording;
};

struct tasks;
struct tasks *tasks_new(void);
/* Kills those that are left, and calls their `end`. */
void tasks_free(struct tasks *tasks);
DEFINE_OWNED(tasks);

/* Gives the child, or 0. Its `end` is called only if it has started. */
pid_t tasks_start(struct tasks *tasks, struct task_plan plan, struct error *err);
/* Does to it what Ctrl-C would, once. */
void tasks_stop(struct tasks *tasks, pid_t child);
/* Stops them all, and says whether a recording is still to end. */
bool tasks_stop_all(struct tasks *tasks);
/* For after SIGCHLD. It reaps every child of the process. */
void tasks_reap(struct tasks *tasks);

/* For a `run`: one of pcctl's own commands. `words` begins with its name, and gets the flags that
 * reach these hosts. No shell sees them. */
bool task_run_command(command_fn *command, GPtrArray *words, const struct endpoint *endpoints,
                      size_t n_endpoints, struct error *err);
