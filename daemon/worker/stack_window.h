/* stack_window.h: how much the BPF sampler copies of a stack whose end it cannot tell, such as a
 * coroutine's. It begins wide, so that the first samples are whole, narrows to what walks are seen
 * to need, and widens when one is cut. A zeroed one is new. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct stack_window {
    uint8_t log2; /* 0 until it has been changed */
    uint32_t n_uncut;
    uint64_t deepest_bytes;
};

/* Takes in a walk that read `used_bytes` of a window of `log2`. */
void stack_window_learn(struct stack_window *window, uint8_t log2, uint64_t used_bytes,
                        bool was_cut);
