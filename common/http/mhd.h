/* mhd.h: libmicrohttpd's functions. It brings GnuTLS along, which would slow the start of every
 * command, so it is loaded only when a server is wanted. */
#pragma once

#include <microhttpd.h>

#include "base/error.h"

#define MHD_FUNCTIONS(EACH)                                                                        \
    EACH(add_response_header)                                                                      \
    EACH(create_response_from_buffer)                                                              \
    EACH(create_response_from_fd64)                                                                \
    EACH(destroy_response)                                                                         \
    EACH(get_connection_info)                                                                      \
    EACH(get_daemon_info)                                                                          \
    EACH(get_timeout)                                                                              \
    EACH(lookup_connection_value)                                                                  \
    EACH(queue_response)                                                                           \
    EACH(resume_connection)                                                                        \
    EACH(run)                                                                                      \
    EACH(start_daemon)                                                                             \
    EACH(stop_daemon)                                                                              \
    EACH(suspend_connection)

#define MHD_FIELD(name) typeof(MHD_##name) *(name);

/* Usable once mhd_load has succeeded. */
extern struct mhd {
    MHD_FUNCTIONS(MHD_FIELD)
} mhd;

/* `user` is what needs it, for the error. */
bool mhd_load(const char *user, struct error *err);
