#include "worker/outlet.h"

#include <ev.h>
#include <fcntl.h>

#include "base/io.h"

enum {
    BACKED_UP_BYTES = 4 << 20,
    /* Usage reports go on when samples are dropped. A reader this far behind is not coming back. */
    HOPELESS_BYTES = 64 << 20,
};

struct outlet {
    struct ev_loop *loop;
    GByteArray *unsent;
    ev_io writable;
    bool is_closed;
};

static void on_writable(G_GNUC_UNUSED struct ev_loop *loop, ev_io *watcher,
                        G_GNUC_UNUSED int events)
{
    outlet_flush(watcher->data);
}

struct outlet *outlet_new(struct ev_loop *loop, int fd)
{
    struct outlet *outlet = g_new0(struct outlet, 1);
    outlet->loop = loop;
    outlet->unsent = g_byte_array_new();
    fcntl(fd, F_SETFL, O_NONBLOCK);
    ev_io_init(&outlet->writable, on_writable, fd, EV_WRITE);
    outlet->writable.data = outlet;
    return outlet;
}

void outlet_free(struct outlet *outlet)
{
    if (!outlet)
        return;
    ev_io_stop(outlet->loop, &outlet->writable);
    close(outlet->writable.fd);
    g_byte_array_unref(outlet->unsent);
    g_free(outlet);
}

GByteArray *outlet_buffer(const struct outlet *outlet)
{
    return outlet->unsent;
}

void outlet_put(struct outlet *outlet, const Pcd__Frame *frame)
{
    frame_append(outlet->unsent, &frame->base);
}

void outlet_flush(struct outlet *outlet)
{
    if (!io_write_some(outlet->writable.fd, outlet->unsent) ||
        outlet->unsent->len > HOPELESS_BYTES || (outlet->is_closed && !outlet->unsent->len))
        ev_break(outlet->loop, EVBREAK_ALL);
    else if (outlet->unsent->len)
        ev_io_start(outlet->loop, &outlet->writable);
    else
        ev_io_stop(outlet->loop, &outlet->writable);
}

void outlet_close(struct outlet *outlet)
{
    outlet->is_closed = true;
    outlet_flush(outlet);
}

bool outlet_is_backed_up(const struct outlet *outlet)
{
    return outlet->unsent->len > BACKED_UP_BYTES;
}
