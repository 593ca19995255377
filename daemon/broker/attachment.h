/* attachment.h: one target's part in a recording, from its events being opened to its end. */
#pragma once

#include "broker/event_set.h"
#include "broker/rig.h"
#include "broker/view_set.h"
#include "engine/engine_json.h"

struct attachment;
/* Takes over the target, and opens its events without enabling them. */
struct attachment *attachment_new(struct target *target, uint32_t id, const struct rig *rig,
                                  struct error *err);
void attachment_free(struct attachment *attachment);
DEFINE_OWNED(attachment);

void attachment_arm(struct attachment *attachment);
/* The engine has reported a newborn's start. `started` is what it then showed, or NULL if that had
 * already ended, and is only good for freeing afterwards. Gives false, and leaves `started` alone,
 * if the cgroup turns out to be another. */
bool attachment_confirm(struct attachment *attachment, struct target *started);
/* Samples it no more, though the recording goes on. */
void attachment_end(struct attachment *attachment);
/* Reports usage, and notices the target's end. To be called a few times a second, unless calm. */
void attachment_tick(struct attachment *attachment);
/* One of its processes has lost its events, but is still there. */
void attachment_rejoin(struct attachment *attachment, pid_t pid);
/* Ignores an event about another container. */
void attachment_hear(struct attachment *attachment, const struct engine_event *event);
/* The process of a command in a container. */
void attachment_adopt(struct attachment *attachment, pid_t pid);
/* An interval of counting is over. */
void attachment_report_counts(struct attachment *attachment);
/* The recording is over. */
void attachment_stop(struct attachment *attachment);

uint32_t attachment_id(const struct attachment *attachment);
const struct target *attachment_target(const struct attachment *attachment);
/* For a container that started during the recording: whether its program was running before it was
 * armed, and the CPU time that it had used by then. */
bool attachment_missed_the_start(const struct attachment *attachment);
uint64_t attachment_unsampled_ns(const struct attachment *attachment);
bool attachment_is_sampling(const struct attachment *attachment);
/* It will notice its own end, and has nothing to let go of. */
bool attachment_is_calm(const struct attachment *attachment);
/* It has ended, and the stream has been told how. */
bool attachment_is_reported(const struct attachment *attachment);
/* The worker has had time for its last lookups too, so it can be freed. */
bool attachment_is_over(const struct attachment *attachment);

/* Borrowed. NULL from a moment after its end. */
struct view_set *attachment_views(const struct attachment *attachment);
