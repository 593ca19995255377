/* seeker.h: finds functions by name, with the places at which each is to be probed. */
#pragma once

#include "ipc/channel.h"
#include "symbols/symbolizer.h"

/* Sends the reply to a request that has `sought`. `symbolizer` may be NULL. */
bool seeker_answer(struct symbolizer *symbolizer, const Ipc__NameRequest *request, int channel,
                   struct error *err);
