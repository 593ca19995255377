#include "exporter/exporter.h"

#include <errno.h>
#include <poll.h>

#include "exporter/exposition.h"
#include "http/mhd.h"
#include "ipc/child.h"
#include "ipc/gauges.h"
#include "ipc/sandbox.h"

enum {
    SUPERVISOR_FD = CHILD_FIRST_FD,
    GAUGES_FD,
    LISTENER_FD,
};

enum {
    MAX_CONNECTIONS = 64,
    MAX_CONNECTIONS_EACH = 16,
    IDLE_TIMEOUT_S = 10,
};

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *text)
{
    struct MHD_Response *response =
        mhd.create_response_from_buffer(strlen(text), (char *)text, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    mhd.add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    enum MHD_Result result = mhd.queue_response(connection, status, response);
    mhd.destroy_response(response);
    return result;
}

static enum MHD_Result on_request(G_GNUC_UNUSED void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method,
                                  G_GNUC_UNUSED const char *version,
                                  G_GNUC_UNUSED const char *piece, G_GNUC_UNUSED size_t *piece_size,
                                  G_GNUC_UNUSED void **state)
{
    if (!g_str_equal(path, "/metrics") ||
        !(g_str_equal(method, "GET") || g_str_equal(method, "HEAD")))
        return reply(connection, MHD_HTTP_NOT_FOUND, "pcd serves only GET /metrics here\n");
    struct error err;
    Ipc__Knock knock = IPC__KNOCK__INIT;
    OWNED_MESSAGE(Ipc__Footprint) footprint =
        channel_send(SUPERVISOR_FD, &knock.base, NULL, 0, &err)
            ? channel_receive(SUPERVISOR_FD, &ipc__footprint__descriptor, NULL, 0, CHANNEL_FOREVER,
                              &err)
            : NULL;
    if (!footprint)
        return reply(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "pcd is ending\n");
    g_autofree char *text = exposition_write(footprint);
    return reply(connection, MHD_HTTP_OK, text);
}

static bool load_library(struct error *err)
{
    return mhd_load("[metrics]", err);
}

bool exporter_try(G_GNUC_UNUSED const char *argument, struct error *err)
{
    return child_report(SUPERVISOR_FD, load_library(err) ? NULL : err, err);
}

bool exporter_run(const char *limits, struct error *err)
{
    gauges_join(GAUGES_FD);
    close(GAUGES_FD);
    if (!load_library(err) || !sandbox_enter(limits, SANDBOX_ACCEPTS, err))
        return false;
    struct MHD_Daemon *daemon = mhd.start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD, 0, NULL, NULL, on_request, NULL, MHD_OPTION_LISTEN_SOCKET,
        LISTENER_FD, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS_EACH,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_END);
    if (!daemon)
        return error_set(err, ERROR_FAILED, errno, NULL, "cannot start the HTTP server");
    /* The server is not stopped, since that would shut the socket for the next exporter too. */
    poll(&(struct pollfd){.fd = SUPERVISOR_FD}, 1, -1);
    _exit(0);
}
