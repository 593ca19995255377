/* subject.h: a process as the readers of its runtimes know it, and their way to ask about it. */
#pragma once

#include "worker/runtimes/workshop.h"

struct subject {
    struct workshop *workshop;
    uint32_t target;
    uint32_t pid;
    /* Of the record in hand: */
    uint32_t tid;
    uint64_t time_ns;
    uint64_t program;            /* a live_program_key, or 0 until it is known */
    struct target_memory memory; /* its fd is -1 until it has been opened */
};

/* Fills in whose the query is. Gives an answer for message_free, or NULL if the process has gone or
 * now runs another program. `fd` is NULL unless a descriptor is wanted, which the caller owns. */
Ipc__Answer *subject_ask(struct subject *subject, Ipc__Query *query, int *fd, struct error *err);
/* Opens its memory if need be. On failure it warns that frames of that language are missing. */
bool subject_open_memory(struct subject *subject, const char *language_title);
