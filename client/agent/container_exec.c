#include "agent/container_exec.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "agent/task_handle.h"
#include "base/cursor.h"
#include "base/io.h"
#include "engine/engine.h"

enum {
    ASK_AGAIN_US = 2000,
    MAX_ASKS = 10000,
    ENGINE_FAILED = 125,
};

struct container_exec {
    struct engine *engine;
    char *path; /* "/exec/ID" */
    struct http_reply *stream;
    struct task_handle task;
    int signals;
};

static char *describe(char *const *argv, const char *workdir)
{
    json_t *words = json_array();
    for (; *argv; argv++)
        if (json_array_append_new(words, json_string(*argv)) < 0)
            return NULL;
    g_autoptr(json_t) exec =
        json_pack("{so ss sb sb sb}", "Cmd", words, "WorkingDir", workdir, "AttachStdin", true,
                  "AttachStdout", true, "AttachStderr", true);
    return json_dumps(exec, JSON_COMPACT);
}

/* Asks until the exec has a PID, if that will do, or has ended. */
static json_t *await_state(const struct container_exec *exec, bool pid_will_do, struct error *err)
{
    g_autofree char *path = g_strconcat(exec->path, "/json", NULL);
    for (int i = 0; i < MAX_ASKS; i++, g_usleep(ASK_AGAIN_US)) {
        g_autoptr(json_t) state = engine_ask_json(exec->engine, path, NULL, err);
        bool has_ended = json_is_integer(json_object_get(state, "ExitCode")) &&
                         json_is_false(json_object_get(state, "Running"));
        bool has_pid = json_integer_value(json_object_get(state, "Pid")) > 0;
        /* Podman gives an exit code of 0 before the start, too. */
        if (!state ||
            (pid_will_do
                 ? has_pid || (has_ended && json_integer_value(json_object_get(state, "ExitCode")))
                 : has_ended))
            return MOVE(state);
    }
    error_set(err, ERROR_TIMEOUT, 0, NULL, "the engine does not say what became of the command");
    return NULL;
}

/* The engine gives its reason as the command's output. */
static void explain(const struct container_exec *exec, const char *program, struct error *err)
{
    http_reply_wait(exec->stream, HTTP_BODY_DONE, err);
    const GString *body = http_reply_body(exec->stream);
    g_autofree char *reason =
        g_strstrip(g_strdup(body->len > 8 ? body->str + 8 : "no reason given"));
    bool is_missing =
        strstr(reason, "exec: ") && (strstr(reason, "not found") || strstr(reason, "no such file"));
    error_set(err, is_missing ? ERROR_NOT_FOUND : ERROR_FAILED, 0,
              "the program and --workdir must exist in the container", "cannot run %s: %s", program,
              reason);
}

/* From before anyone is told of the command, or a signal could end us in its place. */
static int catch_signals(void)
{
    sigset_t passed;
    sigemptyset(&passed);
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&passed, numbers[i]);
    sigprocmask(SIG_BLOCK, &passed, NULL);
    return signalfd(-1, &passed, SFD_CLOEXEC);
}

struct container_exec *container_exec_start(const char *container_id, char *const *argv,
                                            const char *workdir, uint32_t *pid, struct error *err)
{
    static struct container_exec exec; /* the process ends with it */
    g_autofree char *addresses = engine_addresses(NULL);
    g_autofree char *description = describe(argv, workdir);
    g_autofree char *create = g_strdup_printf("/containers/%s/exec", container_id);
    error_set(err, ERROR_FAILED, 0, NULL, "the engine takes only UTF-8 in a command");
    exec.engine = description ? engine_new(addresses, err) : NULL;
    g_autoptr(json_t) created =
        exec.engine ? engine_ask_json(exec.engine, create, description, err) : NULL;
    const char *id = json_string_value(json_object_get(created, "Id"));
    if (id) {
        exec.path = g_strconcat("/exec/", id, NULL);
        g_autofree char *start = g_strconcat(exec.path, "/start", NULL);
        exec.stream = engine_ask(exec.engine, start, "{}", HTTP_HEADERS_DONE, err);
    }
    g_autoptr(json_t) state = exec.stream ? await_state(&exec, true, err) : NULL;
    *pid = (uint32_t)json_integer_value(json_object_get(state, "Pid"));
    exec.task = task_handle_open((pid_t)*pid);
    exec.signals = catch_signals();
    if (!state)
        err->kind = ERROR_FAILED;
    else if (!*pid)
        explain(&exec, argv[0], err);
    return *pid ? &exec : NULL;
}

static void *pass_input(void *context)
{
    int socket_fd = GPOINTER_TO_INT(context);
    setsockopt(socket_fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){0}, sizeof(struct timeval));
    char chunk[16 << 10];
    ssize_t n;
    while ((n = read(STDIN_FILENO, chunk, sizeof chunk)) > 0 &&
           io_write_all(socket_fd, chunk, (size_t)n))
        continue;
    shutdown(socket_fd, SHUT_WR);
    return NULL;
}

static void pass_signal(const struct container_exec *exec, int number)
{
    if (task_handle_signal(&exec->task, number) || errno == ESRCH)
        return;
    /* An engine has no call for it. */
    fputs("pcctl: only root can signal the command, which is left running in its container\n",
          stderr);
    _exit(128 + number);
}

/* Each piece is a stream's number, three zeros, a big-endian length and that many bytes. */
static void pass_output(const struct container_exec *exec)
{
    for (GString *body = http_reply_body(exec->stream);;) {
        struct cursor c = cursor_over(body->str, body->len);
        int fd = cursor_u32(&c) == STDERR_FILENO ? STDERR_FILENO : STDOUT_FILENO;
        uint32_t big_endian = cursor_u32(&c);
        const uint8_t *bytes = cursor_take(&c, GUINT32_FROM_BE(big_endian), 1);
        if (c.overrun)
            return;
        if (!io_write_all(fd, bytes, GUINT32_FROM_BE(big_endian)))
            pass_signal(exec, SIGPIPE);
        g_string_erase(body, 0, (gssize)(body->len - c.left));
    }
}

int container_exec_follow(struct container_exec *exec)
{
    struct pollfd waits[] = {{.fd = http_reply_fd(exec->stream), .events = POLLIN},
                             {.fd = exec->signals, .events = POLLIN}};
    g_thread_new("input", pass_input, GINT_TO_POINTER(waits[0].fd));

    struct error err;
    struct signalfd_siginfo taken;
    while (pass_output(exec),
           !http_reply_is_done(exec->stream) && TEMP_FAILURE_RETRY(poll(waits, 2, -1)) > 0) {
        if (waits[1].revents && read(waits[1].fd, &taken, sizeof taken) > 0)
            pass_signal(exec, (int)taken.ssi_signo);
        if (waits[0].revents && !http_reply_read_once(exec->stream, &err))
            break;
    }
    g_autoptr(json_t) state = await_state(exec, false, &err);
    if (!state)
        error_print(&err, "pcctl");
    return state ? (int)json_integer_value(json_object_get(state, "ExitCode")) : ENGINE_FAILED;
}
