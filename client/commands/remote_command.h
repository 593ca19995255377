/* remote_command.h: joins our own standard streams to those of a command that an agent runs. */
#pragma once

#include "transport/link.h"

/* A zeroed one is ready. */
struct remote_command {
    uint64_t n_sent;
    uint64_t n_taken;
    bool input_has_ended;
};

bool remote_command_wants_input(const struct remote_command *command);
/* To be called when standard input is readable. */
void remote_command_pass_input(struct remote_command *command, struct link *link);
/* Gives whether the frame was one about those streams. */
bool remote_command_handle(struct remote_command *command, struct link *link,
                           const Pcd__Frame *frame);
