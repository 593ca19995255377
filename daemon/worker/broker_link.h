/* broker_link.h: the worker's channel to its broker, which brings notices and answers queries. */
#pragma once

#include "ipc/channel.h"

struct broker_link;
/* Borrows the channel, and tells the broker that the worker is ready. `wake` is called for each
 * notice that is kept, since the channel is no longer readable on its account. */
struct broker_link *broker_link_new(int channel, void (*wake)(void *), void *context);
void broker_link_free(struct broker_link *link);
DEFINE_OWNED(broker_link);

/* Waits for the answer, and gives it for message_free, or NULL. The caller owns `fd`, which is -1
 * if none came. Notices that arrive meanwhile are kept. */
Ipc__Answer *broker_link_ask(struct broker_link *link, const Ipc__Query *query, int *fd,
                             struct error *err);
/* The same, but it fails if no descriptor came. */
Ipc__Answer *broker_link_ask_for_file(struct broker_link *link, const Ipc__Query *query, int *fd,
                                      struct error *err);
/* The same where only the descriptor matters. Gives -1 on failure. */
int broker_link_open(struct broker_link *link, const Ipc__Query *query, struct error *err);

/* The next notice for message_free, or NULL if none is waiting. The caller owns `fd`. */
Ipc__ToWorker *broker_link_next_notice(struct broker_link *link, int *fd);

/* Fails once the broker has gone. */
bool broker_link_check(const struct broker_link *link, struct error *err);
