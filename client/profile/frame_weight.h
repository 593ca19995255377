/* frame_weight.h: about how much memory a frame adds to a profile, which may be many times its
 * size. */
#pragma once

#include "stream/wire.h"

uint64_t frame_weight(const Pcd__Frame *frame);
