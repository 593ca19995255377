#include "broker/pulse.h"

#include <poll.h>

#include "base/clock.h"
#include "ipc/bounds.h"

double pulse_interval_s(const struct brief *brief)
{
    return clock_seconds(brief->grant->limits->stall_ns) / LIMIT_STALL_CHECKS;
}

void pulse_beat(const struct brief *brief, bool expects_stream)
{
    static uint64_t last_ns; /* a broker serves one request */
    struct pollfd room = {.fd = brief->orders, .events = POLLOUT};
    if (clock_seconds(clock_now_ns() - last_ns) < pulse_interval_s(brief) / 2 ||
        poll(&room, 1, 0) <= 0)
        return;
    last_ns = clock_now_ns();
    Ipc__Pulse beat = IPC__PULSE__INIT;
    beat.expects_stream = expects_stream;
    Ipc__FromBroker news = WITH_BODY(ipc__from_broker, IPC__FROM_BROKER__BODY_PULSE, pulse, &beat);
    channel_send(room.fd, &news.base, NULL, 0, &(struct error){0});
}
