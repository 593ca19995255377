/* sample_format.h: what the broker asks the kernel to record, and so what the worker decodes. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

enum {
    /* These also end every record that is not a sample. */
    SAMPLE_ID_FIELDS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
    /* With PERF_SAMPLE_PERIOD where the period varies. */
    SAMPLE_FIELDS =
        SAMPLE_ID_FIELDS | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
    /* The kernel copies only what is there, so a generous size costs ring space and little else. */
    SAMPLE_DEFAULT_STACK_BYTES = 32 << 10,
};

#ifdef __aarch64__
/* x0 to x30, sp and pc. */
#define SAMPLE_REGISTER_MASK UINT64_C(0x1ffffffff)
#else
/* In perf's numbering: ax, bx, cx, dx, si, di, bp, sp, ip, and r8 to r15. */
#define SAMPLE_REGISTER_MASK UINT64_C(0xff01ff)
#endif

/* Makes a sampling event of one whose exclusions are set. `stack_bytes` is 0 for the default. */
static inline void sample_format_ask(struct perf_event_attr *attr, uint32_t stack_bytes)
{
    attr->sample_type = SAMPLE_FIELDS;
    attr->sample_id_all = 1;
    attr->sample_regs_user = SAMPLE_REGISTER_MASK;
    attr->sample_stack_user = stack_bytes ? stack_bytes & ~7U : SAMPLE_DEFAULT_STACK_BYTES;
    /* The user part of the chain stays in: frame pointers reach stacks that the copy does not, such
     * as that of a goroutine while Go's runtime works on another. */
    attr->exclude_callchain_kernel = attr->exclude_kernel;
}

/* Undoes that for an event whose samples the BPF sampler takes. What the kernel still writes now
 * and then serves only to wake the worker. */
static inline void sample_format_leave_to_bpf(struct perf_event_attr *attr)
{
    attr->sample_type &= SAMPLE_ID_FIELDS | PERF_SAMPLE_PERIOD;
    attr->sample_regs_user = attr->sample_stack_user = 0;
    attr->read_format = 0;
}
