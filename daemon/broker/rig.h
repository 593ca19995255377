/* rig.h: what the targets of one recording share. It outlives their attachments. */
#pragma once

#include "broker/brief.h"
#include "broker/crew.h"
#include "broker/rings.h"

struct rig {
    struct ev_loop *loop;
    struct plan *plan;
    struct rings *rings;
    struct crew *crew;
    uint64_t origin_ns;
    bool hides_pids;
    bool hears_engine; /* so an exit code may come */
};

/* Sets the recording's time 0, and hands the worker its rings and the stream. */
void rig_start(struct rig *rig, const struct brief *brief);
