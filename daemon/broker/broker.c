#include "broker/broker.h"

#include <fcntl.h>

#include "broker/doctor/doctor.h"
#include "broker/host_namespaces.h"
#include "broker/listing.h"
#include "broker/recall.h"
#include "broker/recording.h"
#include "ipc/channel.h"
#include "ipc/child.h"
#include "ipc/request.h"

enum {
    ORDERS_FD = CHILD_FIRST_FD,
    STREAM_FD,
    GAUGES_FD,
    STORE_FD, /* if the flight recorder is on */
};

static bool serve(const Ipc__Order *order, const int *pidfds, const char *engine_addresses,
                  int store, struct error *err)
{
    if (!order->grant || !order->grant->limits || order->grant->level == IPC__LEVEL__LEVEL_NONE)
        return error_set(err, ERROR_DENIED, 0, NULL, "the broker was granted nothing");
    OWNED(scope) scope =
        scope_new(order->grant, order->has_peer_pidfd ? pidfds[0] : -1, engine_addresses, err);
    if (!scope)
        return false;
    struct brief brief = {
        .grant = order->grant,
        .scope = scope,
        .engine_addresses = engine_addresses,
        .command_pidfd = order->has_command_pidfd ? pidfds[order->has_peer_pidfd] : -1,
        .orders = ORDERS_FD,
        .stream = STREAM_FD,
        .gauges = GAUGES_FD,
        .store = store,
    };
    switch (order->body_case) {
    case IPC__ORDER__BODY_LIST:
        return listing_run(&brief, err);
    case IPC__ORDER__BODY_DOCTOR:
        return doctor_run(&brief, err);
    case IPC__ORDER__BODY_RECALL:
        return request_check_recall(order->recall, err) && recall_run(&brief, order->recall, err);
    case IPC__ORDER__BODY_RECORD:
        brief.request = order->record;
        return request_check_record(order->record, err) && recording_run(&brief, err);
    default:
        return error_set(err, ERROR_MALFORMED, 0, NULL, "the broker was sent no request");
    }
}

bool broker_run(const char *engine_addresses, struct error *err)
{
    host_namespaces_join();
    int store = fcntl(STORE_FD, F_GETFD) < 0 ? -1 : STORE_FD;
    int pidfds[2];
    OWNED_MESSAGE(Ipc__Order) order = channel_receive(ORDERS_FD, &ipc__order__descriptor, pidfds,
                                                      COUNT_OF(pidfds), CHANNEL_FOREVER, err);
    if (!order)
        return false;
    OWNED_MESSAGE(Pcd__Error) failure =
        serve(order, pidfds, engine_addresses ? engine_addresses : "", store, err)
            ? NULL
            : wire_error_pack(err);
    Ipc__Outcome outcome = IPC__OUTCOME__INIT;
    outcome.error = failure;
    Ipc__FromBroker last =
        WITH_BODY(ipc__from_broker, IPC__FROM_BROKER__BODY_OUTCOME, outcome, &outcome);
    return channel_send(ORDERS_FD, &last.base, NULL, 0, err);
}
