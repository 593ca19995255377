/* pulse.h: tells the server that a recording's broker is alive, so that it can end one that is not.
 */
#pragma once

#include "broker/brief.h"

/* The longest that may pass between two calls of pulse_beat. */
double pulse_interval_s(const struct brief *brief);
/* It may be called more often, and never waits. With `expects_stream`, the worker has to show its
 * own signs of life. */
void pulse_beat(const struct brief *brief, bool expects_stream);
