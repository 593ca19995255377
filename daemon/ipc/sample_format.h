/* sample_format.h: what the broker asks the kernel to record, and so what the worker decodes. */
#pragma once

#include <linux/perf_event.h>

enum {
    /* These also end every record that is not a sample. */
    SAMPLE_ID_FIELDS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
    /* With PERF_SAMPLE_PERIOD where the period varies. */
    SAMPLE_FIELDS =
        SAMPLE_ID_FIELDS | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
    /* In perf's numbering: ax, bx, cx, dx, si, di, bp, sp, ip, and r8 to r15. */
    SAMPLE_REGISTER_MASK = 0xff01ff,
};
