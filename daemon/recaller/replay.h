/* replay.h: makes one recording of what the store has of a survey's containers and period. */
#pragma once

#include "recaller/survey.h"

/* Writes all but the End frame, whose time it gives. The survey must have passed its check. */
bool replay_write(struct survey *survey, int stream, uint64_t *end_ns, struct error *err);
