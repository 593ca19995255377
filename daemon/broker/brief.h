/* brief.h: all that a broker knows of the request that it serves. It outlives whatever borrows it.
 */
#pragma once

#include "broker/scope.h"

struct brief {
    const Pcd__RecordRequest *request; /* NULL for a list */
    const Ipc__Grant *grant;
    const struct scope *scope;
    const char *engine_addresses;
    int command_pidfd; /* or -1 */
    int orders;        /* may bring later orders, and closes when the client has gone */
    int stream;
    int gauges;
    int store; /* the flight recorder's folder, or -1 */
};
