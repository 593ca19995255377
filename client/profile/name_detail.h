/* name_detail.h: how much a name says. One name replaces another only if it says more. */
#pragma once

#include "base/owned.h"

enum {
    NAME_MAX_FRAMES = 256 /* a function, and the calls inlined in it at one address */
};

enum {
    NAME_DETAIL_NONE,
    NAME_DETAIL_FUNCTION,
    NAME_DETAIL_LINE, /* and more, with inlined calls */
};

/* `innermost_line` is 0 if it is unknown. */
static inline uint64_t name_detail(size_t n_frames, uint32_t innermost_line)
{
    return n_frames ? 2 * n_frames - !innermost_line : NAME_DETAIL_NONE;
}
