/* kernel.h: the fields of the kernel's structures that the sampler reads. libbpf finds where each
 * lies in the running kernel, from its BTF. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pid_namespace {
    unsigned int level;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct perf_event {
    struct perf_event *parent;
    struct pid_namespace *ns;
    __u64 id;
};

/* What the context of a perf_event program really points to. */
struct bpf_perf_event_data_kern {
    struct perf_event *event;
};

struct mm_struct {
    unsigned long start_stack;
};

struct thread_struct {
#ifdef __TARGET_ARCH_arm64
    struct {
        unsigned long tp_value;
    } uw;
#else
    struct desc_struct {
        __u16 limit0;
    } tls_array[3];
    unsigned long fsbase;
#endif
};

struct task_struct {
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    unsigned long sas_ss_sp;
    unsigned long sas_ss_size;
    struct thread_struct thread;
};

#pragma clang attribute pop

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
};
