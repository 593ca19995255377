/* supervisor.h: the first process. It binds the sockets and starts the server and the brokers. */
#pragma once

#include "base/error.h"

bool supervisor_run(int argc, char **argv, struct error *err);
