/* broker.h: the privileged process that serves one request. It finds the targets, opens their
 * events and files, and parses none of those files. */
#pragma once

#include "base/error.h"

/* `engine_addresses` has one address to a line. */
bool broker_run(const char *engine_addresses, struct error *err);
