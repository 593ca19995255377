/* pipes.h: a command's standard streams, carried as frames. No call blocks. */
#pragma once

#include <poll.h>

#include "stream/wire.h"

enum {
    PIPES_COUNT = 3
};

struct pipes;
struct pipes *pipes_new(struct error *err);
void pipes_free(struct pipes *pipes);
DEFINE_OWNED(pipes);

/* The command's three ends, until pipes_hand_over says that it has its own copies. */
const int *pipes_far_ends(const struct pipes *pipes);
void pipes_hand_over(struct pipes *pipes);

void pipes_add_input(struct pipes *pipes, const Pcd__CommandData *input);

/* Fills PIPES_COUNT entries. */
void pipes_poll(const struct pipes *pipes, bool wants_output, struct pollfd *waits);
/* Appends a frame that says how much the command has taken, if it took any. */
void pipes_feed(struct pipes *pipes, GByteArray *frames);
/* Appends one frame for each stream that has output, and gives whether there was any. */
bool pipes_drain(struct pipes *pipes, GByteArray *frames);
