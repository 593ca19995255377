#include "web/server/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/io.h"
#include "base/text.h"

struct task {
    struct task_plan plan;
    struct error *failure; /* shared with the child */
    bool is_stopping;
};

struct tasks {
    GHashTable *by_child;
};

struct tasks *tasks_new(void)
{
    struct tasks *tasks = g_new(struct tasks, 1);
    tasks->by_child = g_hash_table_new(NULL, NULL);
    return tasks;
}

static bool is_input(const struct task_plan *plan, int fd)
{
    for (guint i = 0; plan->inputs && i < plan->inputs->len; i++)
        if (g_array_index(plan->inputs, int, i) == fd)
            return true;
    return false;
}

/* A connection that the server closes must not live on here. */
static void arrange_descriptors(const struct task_plan *plan)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(plan->output, STDOUT_FILENO);
    if (plan->is_recording)
        dup2(nothing, STDERR_FILENO);
    g_autoptr(GPtrArray) names = io_list_at(AT_FDCWD, "/proc/self/fd");
    uint64_t fd;
    for (guint i = 0; i < names->len; i++)
        if (text_to_number(names->pdata[i], STDERR_FILENO + 1, INT_MAX, &fd) &&
            !is_input(plan, (int)fd))
            close((int)fd);
}

G_GNUC_NORETURN static void live(const struct task *task, pid_t server)
{
    /* Ctrl-C is the server's to pass on: a recording that heard it twice would give up. */
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != server)
        _exit(EXIT_FAILED);
    arrange_descriptors(&task->plan);
    signal(SIGTERM, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    _exit(task->plan.run(task->plan.context, task->failure) ? EXIT_DONE : EXIT_FAILED);
}

pid_t tasks_start(struct tasks *tasks, struct task_plan plan, struct error *err)
{
    struct task task = {.plan = plan};
    task.failure =
        mmap(NULL, sizeof *task.failure, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t server = getpid();
    pid_t child = plan.output < 0 || task.failure == MAP_FAILED ? -1 : fork();
    if (child == 0)
        live(&task, server);
    if (child > 0) {
        g_hash_table_insert(tasks->by_child, GINT_TO_POINTER(child), g_memdup2(&task, sizeof task));
        return child;
    }
    error_set(err, ERROR_FAILED, errno, NULL, "cannot start a process");
    if (task.failure != MAP_FAILED)
        munmap(task.failure, sizeof *task.failure);
    return 0;
}

static void reap(struct tasks *tasks, pid_t child)
{
    g_autofree struct task *task = g_hash_table_lookup(tasks->by_child, GINT_TO_POINTER(child));
    /* Such as an ssh that is still trying. Until the child is reaped, the group's ID is safe. */
    if (task)
        kill(-child, SIGTERM);
    int status = 0;
    waitpid(child, &status, 0);
    if (!task)
        return;
    g_hash_table_remove(tasks->by_child, GINT_TO_POINTER(child));
    struct error failure = *task->failure;
    munmap(task->failure, sizeof *task->failure);
    if (WIFSIGNALED(status) && task->is_stopping)
        error_set(&failure, ERROR_CLOSED, 0, NULL, "it was stopped before it could finish");
    else if (WIFSIGNALED(status) || !*failure.cause)
        error_set(&failure, ERROR_FAILED, 0, NULL, "the process that did the work ended: %s",
                  WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it gave no reason");
    task->plan.end(task->plan.context, status ? &failure : NULL);
}

void tasks_reap(struct tasks *tasks)
{
    for (;;) {
        siginfo_t ended = {0};
        if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || !ended.si_pid)
            return;
        reap(tasks, ended.si_pid);
    }
}

void tasks_stop(struct tasks *tasks, pid_t child)
{
    struct task *task = g_hash_table_lookup(tasks->by_child, GINT_TO_POINTER(child));
    if (task && !task->is_stopping) {
        task->is_stopping = true;
        kill(child, SIGTERM);
    }
}

bool tasks_stop_all(struct tasks *tasks)
{
    bool is_recording = false;
    GHashTableIter each;
    g_hash_table_iter_init(&each, tasks->by_child);
    for (void *child, *task; g_hash_table_iter_next(&each, &child, &task);) {
        tasks_stop(tasks, GPOINTER_TO_INT(child));
        is_recording |= ((struct task *)task)->plan.is_recording;
    }
    return is_recording;
}

void tasks_free(struct tasks *tasks)
{
    if (!tasks)
        return;
    g_autoptr(GList) children = g_hash_table_get_keys(tasks->by_child);
    for (const GList *child = children; child; child = child->next) {
        kill(GPOINTER_TO_INT(child->data), SIGKILL);
        reap(tasks, GPOINTER_TO_INT(child->data));
    }
    g_hash_table_unref(tasks->by_child);
    g_free(tasks);
}

static void add_flag(GPtrArray *words, const char *flag, const char *value)
{
    if (value)
        g_ptr_array_add(words, g_strconcat(flag, value, NULL));
}

bool task_run_command(command_fn *command, GPtrArray *words, const struct endpoint *endpoints,
                      size_t n_endpoints, struct error *err)
{
    for (size_t i = 0; i < n_endpoints; i++)
        add_flag(words, "--host=", endpoints[i].url);
    if (n_endpoints) {
        add_flag(words, "--tls-ca=", endpoints->tls_ca);
        add_flag(words, "--token-file=", endpoints->token_file);
        add_flag(words, "--sudo", endpoints->sudo ? "" : NULL);
    }
    int argc = (int)words->len;
    g_ptr_array_add(words, NULL);
    optind = 0; /* getopt starts afresh */
    return command(&(struct command_line){argc, (char **)words->pdata, .usage = ""}, err) ==
           EXIT_DONE;
}
