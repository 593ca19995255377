/* interrupts.h: the signals that ask pcctl to end, as a descriptor to wait on. */
#pragma once

#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"

/* `timeout` and `sudo` can each deliver one signal twice. Two that come this close are one. */
#define INTERRUPTS_SAME_NS (500 * NS_PER_MS)

/* Gives a signalfd that never blocks, for SIGINT, SIGTERM, SIGHUP unless that is ignored, and
 * `others`, which is NULL or ended by 0. They stay blocked, in threads that start later too, so
 * that none cuts the writing of the outputs short. */
int interrupts_catch(const int *others);
