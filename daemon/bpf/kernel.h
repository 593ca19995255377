/* kernel.h: what the programs know of the kernel's own structures. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

/* Each gives 0 for what cannot be read. The broker finds the offsets. */
static __always_inline __u64 kernel_word(__u64 structure, __u32 offset)
{
    __u64 word = 0;
    bpf_probe_read_kernel(&word, sizeof word, (void *)(structure + offset));
    return word;
}

static __always_inline __u32 kernel_int(__u64 structure, __u32 offset)
{
    __u32 value = 0;
    bpf_probe_read_kernel(&value, sizeof value, (void *)(structure + offset));
    return value;
}

static __always_inline __u16 kernel_short(__u64 structure, __u32 offset)
{
    __u16 value = 0;
    bpf_probe_read_kernel(&value, sizeof value, (void *)(structure + offset));
    return value;
}

static __always_inline __u8 kernel_byte(__u64 structure, __u32 offset)
{
    __u8 value = 0;
    bpf_probe_read_kernel(&value, sizeof value, (void *)(structure + offset));
    return value;
}

/* The layouts below are ABI, and so fixed. */
#ifdef __TARGET_ARCH_arm64
struct saved_registers {
    __u64 x[31], sp, pc, pstate;
};
#else
struct saved_registers {
    __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    __u64 orig_ax, ip, cs, flags, sp, ss;
};
#endif

struct sample_context {
    struct saved_registers registers;
    __u64 period;
    __u64 address;
};
