/* triggers.h: decides, from what a recording says its containers were charged, when one of them
 * deserves a closer look. */
#pragma once

#include "ipc/channel.h"

/* Gives false if it cannot be done now, and is then asked again. */
typedef bool trigger_fire_fn(void *context, const Ipc__Trigger *trigger,
                             const Pcd__Container *container, const char *reason);

struct triggers;
/* Borrows the settings. */
struct triggers *triggers_new(const Ipc__Recorder *settings, trigger_fire_fn *fire, void *context);
void triggers_free(struct triggers *triggers);
DEFINE_OWNED(triggers);

/* `now_ns` is by a clock that outlasts recordings. */
void triggers_hear(struct triggers *triggers, const Pcd__Frame *frame, uint64_t now_ns);
/* The frames that follow are another recording's. Cool-downs go on. */
void triggers_forget_targets(struct triggers *triggers);
unsigned triggers_n_targets(const struct triggers *triggers);
