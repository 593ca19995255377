#include "broker/listing.h"

#include <errno.h>

#include "base/io.h"

bool listing_run(const struct brief *brief, struct error *err)
{
    OWNED(engine) engine = scope_engine(brief->scope, brief->engine_addresses, err);
    g_autoptr(GPtrArray) running = engine ? engine_list(engine, false, err) : NULL;
    if (!running)
        return false;

    g_autofree char *host = g_utf8_make_valid(g_get_host_name(), -1);
    g_autoptr(GByteArray) out = g_byte_array_new();
    for (guint i = 0; i < running->len; i++) {
        /* Only an inspection has the PID. */
        const Pcd__Container *listed = running->pdata[i];
        OWNED_MESSAGE(Pcd__Container) inspected = engine_find(engine, listed->id, err);
        if (!inspected && err->kind != ERROR_NOT_FOUND)
            return false;
        /* One in a crash loop has no process for most of the time. */
        if (!inspected || !(inspected->pid || g_str_equal(inspected->state, "restarting")))
            continue;
        Pcd__Container container = *inspected;
        container.host = host;
        container.pid = scope_hides_pids(brief->scope) ? 0 : container.pid;
        Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_CONTAINER, container, &container);
        frame_append(out, &frame.base);
    }
    Pcd__End end = PCD__END__INIT;
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_END, end, &end);
    frame_append(out, &frame.base);
    return io_write_all(brief->stream, out->data, out->len) ||
           error_set(err, ERROR_CLOSED, errno, NULL, "the client has gone");
}
