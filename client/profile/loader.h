/* loader.h: builds a profile from the frames of recordings, live or saved. */
#pragma once

#include "profile/profile.h"

struct loader;
/* Borrows the profile. */
struct loader *loader_new(struct profile *profile);
void loader_free(struct loader *loader);
DEFINE_OWNED(loader);

/* After a failure the profile is still sound, and holds what came before. */
bool loader_add(struct loader *loader, const Pcd__Frame *frame, struct error *err);
/* Of the recording that the last frame belonged to. NULL for what it has not sent. */
const char *loader_host(const struct loader *loader);
const struct profile_target *loader_target(const struct loader *loader, uint32_t id);
/* No more of this recording will come. One that lacks its last frame is marked as cut. */
void loader_end_recording(struct loader *loader);

unsigned loader_n_recordings(const struct loader *loader);
/* About how many bytes it has added to the profile. */
uint64_t loader_weight(const struct loader *loader);
