#include "worker/stack_window.h"

#include <glib.h>

#include "ipc/live_sample.h"

enum {
    MIN_LOG2 = 14,
    MARGIN_LOG2 = 2,
    FIRST_NARROWING = 32,
    /* Widening is undone if nothing came of it, but only after this many walks. */
    LATER_NARROWING = 2048,
};

void stack_window_learn(struct stack_window *window, uint8_t log2, uint64_t used_bytes,
                        bool was_cut)
{
    unsigned most_log2 = g_bit_storage(LIVE_MAX_STACK_BYTES - 1);
    if (was_cut) {
        window->log2 = (uint8_t)MAX(window->log2, MIN(log2 + (unsigned)MARGIN_LOG2, most_log2));
        window->n_uncut = 0;
        return;
    }
    window->deepest_bytes = MAX(window->deepest_bytes, used_bytes);
    unsigned enough =
        CLAMP(g_bit_storage(window->deepest_bytes) + MARGIN_LOG2, MIN_LOG2, most_log2);
    if (++window->n_uncut >= (window->log2 ? LATER_NARROWING : FIRST_NARROWING)) {
        window->log2 = (uint8_t)enough;
        window->n_uncut = 0;
    } else if (window->log2 && enough > window->log2 + 1U) {
        window->log2 = (uint8_t)enough; /* before the next is cut */
    }
}
