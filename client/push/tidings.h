/* tidings.h: what a push has to say while it runs, on standard error. A fault may last for weeks,
 * so each topic is told once a minute at most. For any thread. */
#pragma once

#include "base/error.h"

/* Gives whether it was told. Those held back are counted in the next of their topic. */
bool tidings_warn(const char *topic, const struct error *err);
/* Always told. */
void tidings_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
