/* load.h: reads the input into a profile, as one recording. */
#pragma once

#include "frames.h"

#include "profile/loader.h"

static inline bool fuzz_load_frame(void *loader, Pcd__Frame *frame, struct error *err)
{
    return loader_add(loader, frame, err);
}

static inline void fuzz_load(struct profile *profile, const uint8_t *data, size_t size)
{
    OWNED(loader) loader = loader_new(profile);
    fuzz_frames(data, size, fuzz_load_frame, loader);
    loader_end_recording(loader);
}
