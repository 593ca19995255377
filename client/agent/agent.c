#include "agent/agent.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>

#include "agent/launch.h"
#include "agent/pipes.h"
#include "base/clock.h"

enum {
    MAX_BACKLOG_BYTES = 256 << 10,
    EXIT_POLL_MS = 20,
    CLIENT_SILENCE_S = 15,
    /* A pipe's worth at most is the command's. More would be a survivor's, who may never stop. */
    LAST_OUTPUT_READS = 16,
};

struct agent {
    const struct endpoint *endpoint;
    bool shares_stdio;
    struct duplex *client;
    bool is_greeted;
    bool wants_code;
    bool has_request;
    uint64_t heard_ns; /* 0 until the client has sent a heartbeat */
    struct link *daemon;
    struct launch *launch; /* NULL once the command has exited */
    struct pipes *pipes;
    bool is_released;
    bool runs_in_container;
    char *container_id;
    GByteArray *last_frame; /* held back while the command runs */
    bool is_finished;
};

static void end_with(struct agent *a, const Pcd__Frame *frame)
{
    if (!a->last_frame->len)
        frame_append(a->last_frame, &frame->base);
    link_free(MOVE(a->daemon));
    if (!a->is_released)
        launch_free(MOVE(a->launch));
}

static void fail(struct agent *a, const struct error *err)
{
    OWNED_MESSAGE(Pcd__Error) error = wire_error_pack(err);
    end_with(a, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_ERROR, error, error));
}

/* ---- From the client ---- */

static bool request_command(struct agent *a, const Pcd__RecordRequest *asked, struct error *err)
{
    const Pcd__Command *command = asked->command;
    if (!command->n_arguments || !command->arguments[0].len)
        return error_set(err, ERROR_USAGE, 0, "name it after --", "the command is empty");
    a->pipes = a->shares_stdio ? NULL : pipes_new(err);
    if (!a->shares_stdio && !a->pipes)
        return false;
    a->launch = launch_new(command, a->pipes ? pipes_far_ends(a->pipes) : NULL, err);
    if (a->pipes)
        pipes_hand_over(a->pipes);
    a->daemon = a->launch ? link_open(a->endpoint, err) : NULL;
    if (!a->daemon)
        return false;

    g_autofree char *program =
        g_utf8_make_valid((char *)command->arguments[0].data, (gssize)command->arguments[0].len);
    g_autofree char *name = g_path_get_basename(program);
    Pcd__Selector selector = PCD__SELECTOR__INIT;
    selector.kind = PCD__SELECTOR__KIND__COMMAND;
    selector.text = name;
    g_autofree Pcd__Selector **targets = g_new(Pcd__Selector *, asked->n_targets + 1);
    for (size_t i = 0; i < asked->n_targets; i++)
        targets[i] = asked->targets[i];
    targets[asked->n_targets] = &selector;

    Pcd__RecordRequest request = *asked;
    request.command = NULL;
    request.targets = targets;
    request.n_targets++;
    a->runs_in_container = asked->n_targets;
    link_request(a->daemon,
                 &(Pcd__ClientFrame)WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_RECORD,
                                              record, &request),
                 a->runs_in_container ? -1 : launch_task(a->launch)->fd);
    return true;
}

static bool pass_request(struct agent *a, const Pcd__ClientFrame *frame, struct error *err)
{
    a->has_request = true;
    if (frame->body_case == PCD__CLIENT_FRAME__BODY_RECORD)
        frame->record->code |= a->wants_code;
    if (frame->body_case == PCD__CLIENT_FRAME__BODY_RECORD && frame->record->command)
        return request_command(a, frame->record, err);
    a->daemon = link_open(a->endpoint, err);
    if (a->daemon)
        link_request(a->daemon, frame, -1);
    return a->daemon;
}

static bool handle_client_frame(struct agent *a, const Pcd__ClientFrame *frame, struct error *err)
{
    if (!a->is_greeted) {
        a->is_greeted = true;
        a->wants_code = frame->body_case == PCD__CLIENT_FRAME__BODY_HELLO &&
                        wire_has_feature(frame->hello, WIRE_WISH_FOR_CODE);
        return frame->body_case == PCD__CLIENT_FRAME__BODY_HELLO
                   ? wire_check_version(frame->hello, "the client", err)
                   : error_set(err, ERROR_MALFORMED, 0, "send a hello first",
                               "a frame came out of turn");
    }
    if (!a->has_request)
        return pass_request(a, frame, err);

    if (frame->body_case == PCD__CLIENT_FRAME__BODY_HEARTBEAT)
        a->heard_ns = clock_now_ns();
    else if (frame->body_case == PCD__CLIENT_FRAME__BODY_COMMAND_INPUT && a->pipes)
        pipes_add_input(a->pipes, frame->command_input);
    else if (frame->body_case == PCD__CLIENT_FRAME__BODY_COMMAND_SIGNAL && a->launch)
        launch_signal(a->launch, (int)frame->command_signal->number);
    else if (frame->body_case == PCD__CLIENT_FRAME__BODY_STOP && a->daemon)
        link_stop(a->daemon);
    return true;
}

/* Gives false once the client has gone. */
static bool hear_client(struct agent *a)
{
    if (!duplex_read(a->client))
        return false;
    struct error err;
    struct frame raw;
    enum frame_status status;
    while ((status = duplex_next(a->client, &raw, &err)) == FRAME_READY) {
        OWNED_MESSAGE(Pcd__ClientFrame) frame =
            message_unpack(&pcd__client_frame__descriptor, raw.bytes, raw.size, &err);
        if (!frame || !handle_client_frame(a, frame, &err)) {
            a->has_request = true;
            fail(a, &err);
        }
    }
    return status != FRAME_BAD &&
           (!a->heard_ns || clock_now_ns() - a->heard_ns < CLIENT_SILENCE_S * NS_PER_S);
}

/* ---- From the daemon and the command ---- */

static bool release(struct agent *a, struct error *err)
{
    a->is_released = true;
    if (a->runs_in_container && !a->container_id)
        return error_set(err, ERROR_MALFORMED, 0, NULL,
                         "pcd did not say which container it samples");
    Pcd__Adopt adopt = PCD__ADOPT__INIT;
    if (!launch_release(a->launch, a->runs_in_container ? a->container_id : NULL, &adopt.pid, err))
        return false;
    if (adopt.pid)
        link_send(a->daemon, &(Pcd__ClientFrame)WITH_BODY(
                                 pcd__client_frame, PCD__CLIENT_FRAME__BODY_ADOPT, adopt, &adopt));
    return true;
}

static void hear_daemon(struct agent *a)
{
    while (a->daemon) {
        OWNED_MESSAGE(Pcd__Frame) frame = NULL;
        struct frame raw;
        struct error err;
        enum link_status status = link_next(a->daemon, &frame, &raw, &err);
        if (status == LINK_WAITING)
            return;
        /* Armed goes on only once the command runs, so that one that cannot leaves no profile. */
        bool is_cue = status == LINK_FRAME && frame->body_case == PCD__FRAME__BODY_ARMED &&
                      a->launch && !a->is_released;
        if (status == LINK_FAILED || (is_cue && !release(a, &err)))
            fail(a, &err);
        else if (frame->body_case == PCD__FRAME__BODY_END)
            end_with(a, frame);
        else
            frame_append_copy(duplex_unsent(a->client), raw);
        if (frame && frame->body_case == PCD__FRAME__BODY_TARGET && frame->target->container &&
            !a->container_id)
            a->container_id = g_uri_escape_string(frame->target->container->id, NULL, false);
    }
}

static void note_exit(struct agent *a)
{
    GByteArray *out = duplex_unsent(a->client);
    for (int i = 0; a->pipes && i < LAST_OUTPUT_READS && pipes_drain(a->pipes, out); i++)
        continue;
    Pcd__CommandExit exit = launch_reap(a->launch);
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_COMMAND_EXIT, command_exit, &exit);
    frame_append(out, &frame.base);
    launch_free(MOVE(a->launch));
    pipes_free(MOVE(a->pipes));
    if (a->daemon)
        link_stop(a->daemon);
}

/* Gives false when there is nothing more to do. */
static bool turn(struct agent *a)
{
    enum {
        FROM_CLIENT,
        TO_CLIENT,
        DAEMON,
        COMMAND,
        PIPES,
        N_WAITS = PIPES + PIPES_COUNT
    };
    GByteArray *out = duplex_unsent(a->client);
    bool has_room = out->len < MAX_BACKLOG_BYTES;
    const struct task_handle *command = a->launch ? launch_task(a->launch) : NULL;
    struct pollfd waits[N_WAITS] = {
        [FROM_CLIENT] = {duplex_read_fd(a->client), POLLIN, 0},
        [TO_CLIENT] = {out->len ? duplex_write_fd(a->client) : -1, POLLOUT, 0},
        [DAEMON] = a->daemon && has_room ? link_poll(a->daemon) : (struct pollfd){.fd = -1},
        [COMMAND] = {command && command->is_pidfd ? command->fd : -1, POLLIN, 0},
    };
    if (a->pipes)
        pipes_poll(a->pipes, has_room, &waits[PIPES]);
    poll(waits, a->pipes ? N_WAITS : PIPES,
         command && !command->is_pidfd ? EXIT_POLL_MS : LINK_POLL_MS);

    if (!hear_client(a))
        return false;
    if (has_room)
        hear_daemon(a);
    if (a->pipes)
        pipes_feed(a->pipes, out);
    if (a->pipes && has_room)
        pipes_drain(a->pipes, out);
    if (a->launch && launch_has_exited(a->launch))
        note_exit(a);
    if (a->last_frame->len && !a->launch && !a->is_finished) {
        g_byte_array_append(out, a->last_frame->data, a->last_frame->len);
        a->is_finished = true;
    }
    return duplex_flush(a->client) && (!a->is_finished || out->len);
}

void agent_run(int in_fd, int out_fd, const struct endpoint *daemon, bool shares_stdio)
{
    struct agent a = {.endpoint = daemon,
                      .shares_stdio = shares_stdio,
                      .client = duplex_new(in_fd, out_fd, NULL),
                      .last_frame = g_byte_array_new()};
    while (turn(&a))
        continue;
    if (a.launch && !shares_stdio) /* as when a terminal goes away */
        launch_signal(a.launch, SIGHUP);
    link_free(a.daemon);
    launch_free(a.launch);
    pipes_free(a.pipes);
    duplex_free(a.client);
    g_byte_array_unref(a.last_frame);
    g_free(a.container_id);
}

struct link *agent_fork(const struct endpoint *daemon, struct error *err)
{
    int ends[2] = {-1, -1};
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    OWNED_FD ours = ends[0];
    OWNED_FD theirs = ends[1];
    if (child < 0) {
        error_set(err, ERROR_FAILED, errno, NULL, "cannot start the command");
        return NULL;
    }
    if (child)
        return link_to_child(MOVE_FD(ours), child);
    close(ours);
    sigset_t all; /* those from the terminal are the command's */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    agent_run(theirs, theirs, daemon, true);
    _exit(0);
}
