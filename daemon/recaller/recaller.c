#include "recaller/recaller.h"

#include <errno.h>

#include "ipc/child.h"
#include "ipc/sandbox.h"
#include "recaller/chronicle.h"
#include "recaller/replay.h"

enum {
    BROKER_FD = CHILD_FIRST_FD,
    STREAM_FD,
    STORE_FD,
};

bool recaller_answer(const Ipc__Recall *order, int folder, int stream, int64_t now_ns,
                     struct error *err)
{
    OWNED(survey) survey = survey_new(order, folder, now_ns, err);
    if (!survey)
        return false;
    g_autoptr(GByteArray) out = g_byte_array_new();
    Pcd__End end = PCD__END__INIT;
    if (order->request->history_steps)
        chronicle_write(survey, order->request->history_steps, out);
    else if (!survey_check(survey, err) || !replay_write(survey, stream, &end.time_ns, err))
        return false;
    survey_write_warnings(survey, out);
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_END, end, &end);
    frame_append(out, &frame.base);
    return io_write_all(stream, out->data, out->len) ||
           error_set(err, ERROR_CLOSED, errno, NULL, "the client has gone");
}

bool recaller_run(const char *limits, struct error *err)
{
    OWNED_MESSAGE(Ipc__Recall) order =
        sandbox_enter(limits, SANDBOX_READS_FILES, err)
            ? channel_receive(BROKER_FD, &ipc__recall__descriptor, NULL, 0, CHANNEL_FOREVER, err)
            : NULL;
    if (!order)
        return false;
    int64_t now_ns = (int64_t)clock_read_ns(CLOCK_REALTIME);
    bool ok = recaller_answer(order, STORE_FD, STREAM_FD, now_ns, err);
    return child_report(BROKER_FD, ok ? NULL : err, err);
}
