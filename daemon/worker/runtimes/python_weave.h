/* python_weave.h: puts Python's frames in the place of the native calls that run them. */
#pragma once

#include "worker/runtimes/python_build.h"

struct python_frame {
    struct site *site; /* NULL for one that is not shown */
    uint64_t anchor; /* an address in the native frame that runs it, or 0 as in live_python_frame */
};

/* One process's interpreter. */
struct python_loom {
    const struct python_build *build;
    const struct module *module;
    uint64_t evaluator_frame_bytes; /* 0 until one has been seen */
};

/* The frames come leaf first. If they are cut for being too many, the stack ends with them. The
 * interpreter's own functions are left out between two Python frames, and kept outside them. */
void python_weave(struct python_loom *loom, const struct python_frame *frames, size_t n_frames,
                  bool are_cut, struct woven_stack *stack);
/* Whether the native stack shows that Python code was running. */
bool python_loom_is_running(const struct python_loom *loom, const struct woven_stack *stack);
