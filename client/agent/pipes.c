#include "agent/pipes.h"

#include <errno.h>
#include <fcntl.h>

#include "base/io.h"

struct pipes {
    int ours[PIPES_COUNT];
    int theirs[PIPES_COUNT];
    GByteArray *input;
    bool input_has_ended;
    uint64_t n_taken;
};

struct pipes *pipes_new(struct error *err)
{
    OWNED(pipes) pipes = g_new(struct pipes, 1);
    *pipes = (struct pipes){{-1, -1, -1}, {-1, -1, -1}, g_byte_array_new(), false, 0};
    for (int stream = 0; stream < PIPES_COUNT; stream++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0) {
            error_set(err, ERROR_FAILED, errno, NULL, "cannot start the command");
            return NULL;
        }
        pipes->ours[stream] = ends[stream == STDIN_FILENO];
        pipes->theirs[stream] = ends[stream != STDIN_FILENO];
        fcntl(pipes->ours[stream], F_SETFL, O_NONBLOCK);
    }
    return MOVE(pipes);
}

void pipes_free(struct pipes *pipes)
{
    if (!pipes)
        return;
    pipes_hand_over(pipes);
    for (int stream = 0; stream < PIPES_COUNT; stream++)
        fd_close(&pipes->ours[stream]);
    g_byte_array_unref(pipes->input);
    g_free(pipes);
}

const int *pipes_far_ends(const struct pipes *pipes)
{
    return pipes->theirs;
}

void pipes_hand_over(struct pipes *pipes)
{
    for (int stream = 0; stream < PIPES_COUNT; stream++)
        fd_close(&pipes->theirs[stream]);
}

void pipes_add_input(struct pipes *pipes, const Pcd__CommandData *input)
{
    if (input->stream == STDOUT_FILENO || input->stream == STDERR_FILENO) {
        fd_close(&pipes->ours[input->stream]);
        return;
    }
    g_byte_array_append(pipes->input, input->data.data, (guint)input->data.len);
    pipes->input_has_ended |= !input->data.len;
}

void pipes_poll(const struct pipes *pipes, bool wants_output, struct pollfd *waits)
{
    waits[0] = (struct pollfd){.fd = pipes->input->len ? pipes->ours[STDIN_FILENO] : -1,
                               .events = POLLOUT};
    for (int stream = STDOUT_FILENO; stream < PIPES_COUNT; stream++)
        waits[stream] =
            (struct pollfd){.fd = wants_output ? pipes->ours[stream] : -1, .events = POLLIN};
}

void pipes_feed(struct pipes *pipes, GByteArray *frames)
{
    guint n_before = pipes->input->len;
    bool is_read = io_write_some(pipes->ours[STDIN_FILENO], pipes->input);
    if (pipes->input->len < n_before) {
        pipes->n_taken += n_before - pipes->input->len;
        Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_COMMAND_INPUT_TAKEN,
                                     command_input_taken, pipes->n_taken);
        frame_append(frames, &frame.base);
    }
    if (!is_read)
        g_byte_array_set_size(pipes->input, 0);
    if (pipes->input_has_ended && !pipes->input->len)
        fd_close(&pipes->ours[STDIN_FILENO]);
}

bool pipes_drain(struct pipes *pipes, GByteArray *frames)
{
    bool had_any = false;
    for (int stream = STDOUT_FILENO; stream < PIPES_COUNT; stream++) {
        uint8_t chunk[64 << 10];
        ssize_t n = read(pipes->ours[stream], chunk, sizeof chunk);
        if (!n)
            fd_close(&pipes->ours[stream]);
        if (n <= 0)
            continue;
        Pcd__CommandData output = PCD__COMMAND_DATA__INIT;
        output.stream = (uint32_t)stream;
        output.data = (ProtobufCBinaryData){(size_t)n, chunk};
        Pcd__Frame frame =
            WITH_BODY(pcd__frame, PCD__FRAME__BODY_COMMAND_OUTPUT, command_output, &output);
        frame_append(frames, &frame.base);
        had_any = true;
    }
    return had_any;
}
