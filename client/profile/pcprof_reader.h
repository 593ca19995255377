/* pcprof_reader.h: gives a loader the frames of a saved profile. */
#pragma once

#include "profile/loader.h"

/* Appends the frames to `frames` too, unless that is NULL. */
bool pcprof_reader_read(struct loader *loader, int fd, GByteArray *frames, struct error *err);
