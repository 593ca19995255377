/* answer.h: the broker's answers to its worker, which is not trusted. Whatever concerns a task
 * is given only for a task of the query's own target. */
#pragma once

#include "broker/attachment.h"

/* `attachment` is that of the query's target, or NULL. */
void answer_query(const struct rig *rig, struct attachment *attachment, const Ipc__Query *query);
