#include "commands/remote_command.h"

#include <limits.h>

enum {
    CHUNK_BYTES = 32 << 10,
    /* The agent can always take this much, so a signal never waits behind input. */
    WINDOW_BYTES = 256 << 10,
};

static void send_data(struct link *link, int stream, ProtobufCBinaryData bytes)
{
    Pcd__CommandData data = PCD__COMMAND_DATA__INIT;
    data.stream = (uint32_t)stream;
    data.data = bytes;
    link_send(link,
              &(Pcd__ClientFrame)WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_COMMAND_INPUT,
                                           command_input, &data));
}

bool remote_command_wants_input(const struct remote_command *command)
{
    return !command->input_has_ended &&
           command->n_sent + CHUNK_BYTES <= command->n_taken + WINDOW_BYTES;
}

void remote_command_pass_input(struct remote_command *command, struct link *link)
{
    uint8_t chunk[CHUNK_BYTES];
    ssize_t n = read(STDIN_FILENO, chunk, sizeof chunk);
    command->input_has_ended = n <= 0;
    command->n_sent += (size_t)MAX(n, 0);
    send_data(link, STDIN_FILENO, (ProtobufCBinaryData){(size_t)MAX(n, 0), chunk});
}

/* In pieces that never block, since a pager may sit on them for longer than the agent would wait.
 */
static void pass_output(struct link *link, const Pcd__CommandData *output)
{
    struct pollfd wait = {.fd = output->stream == STDERR_FILENO ? STDERR_FILENO : STDOUT_FILENO,
                          .events = POLLOUT};
    for (size_t done = 0; done < output->data.len; link_keep_alive(link)) {
        if (poll(&wait, 1, LINK_POLL_MS) <= 0)
            continue;
        ssize_t n =
            write(wait.fd, output->data.data + done, MIN(output->data.len - done, PIPE_BUF));
        if (n < 0) {
            send_data(link, wait.fd, (ProtobufCBinaryData){0});
            return;
        }
        done += (size_t)n;
    }
}

bool remote_command_handle(struct remote_command *command, struct link *link,
                           const Pcd__Frame *frame)
{
    if (frame->body_case == PCD__FRAME__BODY_COMMAND_OUTPUT)
        pass_output(link, frame->command_output);
    else if (frame->body_case == PCD__FRAME__BODY_COMMAND_INPUT_TAKEN)
        command->n_taken = frame->command_input_taken;
    else
        return false;
    return true;
}
