/* chronicle.h: what a survey's containers used over its period, in equal steps. */
#pragma once

#include "recaller/survey.h"

/* Appends a History frame for each name. */
void chronicle_write(const struct survey *survey, uint32_t n_steps, GByteArray *out);
