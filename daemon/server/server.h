/* server.h: the process that talks to clients. It has no privileges and never blocks. */
#pragma once

#include "base/error.h"

bool server_run(const char *argument, struct error *err);
