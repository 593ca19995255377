/* tracing.h: the pipeline's way to the modes other than `cpu`. It hands each record to the parts
 * that the mode has, and sets the pace of their looks at the targets. */
#pragma once

#include "worker/modes/desk.h"

struct tracing;

/* Borrows the desk. */
struct tracing *tracing_new(struct desk *desk);
void tracing_free(struct tracing *tracing);

/* A process that was running when its target was armed. */
void tracing_meet(struct tracing *tracing, uint32_t pid);
/* Gives whether a frame of the broker's is to go in the stream. */
bool tracing_hear(struct tracing *tracing, const Pcd__Frame *frame);
/* A target has ended. */
void tracing_note_death(struct tracing *tracing);

/* Any record of a target's, once the process table has followed it. */
void tracing_take(struct tracing *tracing, uint32_t target, const struct record *record);

/* Looks if that is due, and gives whether it did. The next haul has what it saw. */
bool tracing_look(struct tracing *tracing);
/* Until it is due. Never 0. */
uint64_t tracing_pause_ns(const struct tracing *tracing);

/* The recording has ended at this time on the clock. The next haul has the last records. */
void tracing_end(struct tracing *tracing, uint64_t end_ns);
/* Writes what has been kept back for the end of a segment, or of the last one. */
void tracing_close_segment(struct tracing *tracing, bool is_last);
