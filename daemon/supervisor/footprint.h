/* footprint.h: what this process and its descendants cost, which only root can see of them all. */
#pragma once

#include "ipc/channel.h"

/* Brings it up to date. Its CPU time never falls. */
void footprint_measure(Ipc__Footprint *footprint);
