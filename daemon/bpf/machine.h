/* machine.h: what differs between x86-64 and arm64. */
#pragma once

#include "draft.h"

struct system_call {
    __u32 number; /* -1 if the task entered the kernel in another way */
    __u32 is_narrow;
    __u64 arguments[3];
};

#define SAVED_AT(name) __builtin_offsetof(struct saved_registers, name)

#ifdef __TARGET_ARCH_arm64

enum {
    SP_INDEX = 31,
    PC_INDEX = 32,
    GO_G_INDEX = 28,
    ARGUMENT_1_INDEX = 0,
    ARGUMENT_2_INDEX = 1,
    ARGUMENT_3_INDEX = 2,
    /* Go's g is among the first thread-local words, which lie above the thread pointer. */
    FIRST_TLS_WORD = 2,
    TLS_STEP = 1,
};

static inline bool is_user_mode(const struct sample_context *context)
{
    __u64 pstate = context->registers.pstate;
    return !(pstate & 0xf);
}

static inline void copy_registers(struct live_sample *sample, const struct saved_registers *from)
{
    for (int i = 0; i <= PC_INDEX; i++)
        sample->registers[i] = ((const __u64 *)from)[i];
    sample->flags |= from->pstate & 0x10 ? LIVE_IS_NARROW : 0;
}

/* The first argument, and then the number, follow the registers. */
static inline struct system_call system_call_of(struct task_struct *task)
{
    __u64 saved = bpf_task_pt_regs(task);
    return (struct system_call){kernel_int(saved, sizeof(struct saved_registers) + sizeof(__u64)),
                                kernel_word(saved, SAVED_AT(pstate)) >> 4 & 1,
                                {kernel_word(saved, sizeof(struct saved_registers)),
                                 kernel_word(saved, SAVED_AT(x[1])),
                                 kernel_word(saved, SAVED_AT(x[2]))}};
}

static inline __u64 thread_pointer_of(__u64 task, __attribute__((unused)) bool is_narrow)
{
    return kernel_word(task, settings.layout.task_thread_pointer);
}

/* In a signal frame: how many words lie from uc_stack to the saved stack pointer. */
static inline __s64 words_to_saved_sp(__attribute__((unused)) __u64 word_bytes)
{
    return 52;
}

static inline __u64 sp_in_bare_frame(__attribute__((unused)) const struct turn *turn)
{
    return 0;
}

#else

enum {
    SP_INDEX = 7,
    PC_INDEX = 8,
    GO_G_INDEX = 15, /* r14 */
    ARGUMENT_1_INDEX = 5,
    ARGUMENT_2_INDEX = 4,
    ARGUMENT_3_INDEX = 3,
    FIRST_TLS_WORD = -1,
    TLS_STEP = -1,
    USER32_CS = 0x23,
};

static inline bool is_user_mode(const struct sample_context *context)
{
    __u64 cs = context->registers.cs;
    return cs & 3;
}

static inline void copy_registers(struct live_sample *sample, const struct saved_registers *from)
{
    const __u64 values[LIVE_REGISTERS] = {from->ax,  from->bx,  from->cx,  from->dx,  from->si,
                                          from->di,  from->bp,  from->sp,  from->ip,  from->r8,
                                          from->r9,  from->r10, from->r11, from->r12, from->r13,
                                          from->r14, from->r15};
    __builtin_memcpy(sample->registers, values, sizeof values);
    sample->flags |= (__u16)from->cs == USER32_CS ? LIVE_IS_NARROW : 0;
}

static inline struct system_call system_call_of(struct task_struct *task)
{
    __u64 saved = bpf_task_pt_regs(task);
    struct {
        __u64 cx, dx, si, di, orig_ax, ip, cs;
    } r = {0};
    bpf_probe_read_kernel(&r, sizeof r, (void *)(saved + SAVED_AT(cx)));
    if ((__u16)r.cs != USER32_CS)
        return (struct system_call){r.orig_ax, false, {r.di, r.si, r.dx}};
    return (struct system_call){
        r.orig_ax, true, {kernel_int(saved, SAVED_AT(bx)), (__u32)r.cx, (__u32)r.dx}};
}

/* A 32-bit thread's is the base of the first segment that it set up. */
static inline __u64 thread_pointer_of(__u64 task, bool is_narrow)
{
    if (!is_narrow)
        return kernel_word(task, settings.layout.task_thread_pointer);
    __u64 segment = kernel_word(task, settings.layout.task_segments);
    return (segment >> 16 & 0xffffff) | (segment >> 56) << 24;
}

static inline __s64 words_to_saved_sp(__u64 word_bytes)
{
    return word_bytes == sizeof(__u64) ? 18 : 10;
}

/* A 32-bit handler with no SA_SIGINFO gets no uc_stack. Its frame is known by the end of the saved
 * registers: the code segment, the flags, and a second copy of the stack pointer. */
static inline __u64 sp_in_bare_frame(const struct turn *turn)
{
    const struct draft *draft = turn->draft;
    if (draft->word_bytes == sizeof(__u64) || (__u16)word_at(turn, draft->at, 0) != USER32_CS)
        return 0;
    __u64 sp = word_at(turn, draft->at, 2);
    return sp == word_at(turn, draft->at, -8) ? sp : 0;
}

#endif
