/* fake_process.h: the memory and stack of a made-up process, and a walk of it by one reader. */
#pragma once

#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "worker/runtimes/runtime_kind.h"

enum {
    FAKE_START = 0x40000,
    FAKE_BYTES = 16 << 10,
    FAKE_STACK = 0x7f000,
    FAKE_STACK_WORDS = 64,
    FAKE_BUILTINS = 0x43c00, /* the last KiB is in the runtime's own file */
    FAKE_ENTRY = 0x9000,     /* native code with no caller */
};

struct fake_process {
    uint8_t memory[FAKE_BYTES];
    uint64_t stack[FAKE_STACK_WORDS];
    struct registers registers;
    uint64_t next; /* free address */
    const struct runtime_kind *kind;
    struct drain *drain;
    struct subject subject;
    struct module *generated;
    struct module *file;
    void *reader;
};

static inline void fake_put(struct fake_process *p, uint64_t address, uint64_t value, size_t width)
{
    memcpy(p->memory + (address - FAKE_START), &value, width);
}

static inline void fake_word(struct fake_process *p, uint64_t address, uint64_t value)
{
    fake_put(p, address, value, sizeof value);
}

static inline void fake_bytes(struct fake_process *p, uint64_t address, const char *bytes,
                              size_t size)
{
    memcpy(p->memory + (address - FAKE_START), bytes, size);
}

static inline uint64_t fake_room(struct fake_process *p, size_t size)
{
    uint64_t address = FAKE_START + p->next;
    p->next += (size + 7) & ~(size_t)7;
    g_assert(FAKE_START + p->next <= FAKE_BUILTINS);
    return address;
}

static inline uint64_t fake_slot(size_t index)
{
    return FAKE_STACK + index * sizeof(uint64_t);
}

static inline void fake_ignore(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const char *message,
                               G_GNUC_UNUSED const char *hint)
{
}

static inline void fake_open(struct fake_process *p, const struct runtime_kind *kind,
                             const struct runtime_build *build)
{
    p->kind = kind;
    p->drain = drain_new();
    p->subject.workshop = workshop_new(NULL, p->drain, fake_ignore, NULL);
    p->subject.memory = target_memory_over(p->subject.workshop->cache, memfd_create("memory", 0));
    /* The end of the file would look like that of the process. */
    g_assert(ftruncate(p->subject.memory.fd, INT64_MAX) == 0);
    p->generated = module_new(1, PCD__MODULE__KIND__MEMORY, "[anon]", -1, NULL);
    p->generated->is_generated = true;
    p->file = module_new(2, PCD__MODULE__KIND__FILE, "/runtime", -1, NULL);
    p->reader = kind->open(&p->subject, build, p->file, 0);
}

static inline void fake_close(struct fake_process *p)
{
    p->kind->close(p->reader);
    fd_close(&p->subject.memory.fd);
    workshop_free(p->subject.workshop);
    drain_free(p->drain);
    module_unref(p->generated);
    module_unref(p->file);
    g_free(p);
}

static inline struct unwind_code fake_find(void *context, uint64_t address,
                                           G_GNUC_UNUSED enum arrival arrival)
{
    static const struct unwind_rule outermost = {.outermost = true};
    struct fake_process *p = context;
    if (address == FAKE_ENTRY - 1)
        return (struct unwind_code){module_site(p->file, address), .rule = &outermost};
    if (address - FAKE_START >= FAKE_BYTES)
        return (struct unwind_code){0};
    return (struct unwind_code){
        module_site(address < FAKE_BUILTINS ? p->generated : p->file, address), .is_guided = true};
}

static inline enum guidance fake_guide(void *context, struct guided_step *step)
{
    struct fake_process *p = context;
    return p->kind->guide(p->reader, step);
}

/* Takes a new look, and gives the frames from the leaf as "NAME:LINE ", and then "cut" unless they
 * are whole. For g_free. */
static inline char *fake_walk(struct fake_process *p)
{
    g_assert(pwrite(p->subject.memory.fd, p->memory, FAKE_BYTES, FAKE_START) == FAKE_BYTES);
    p->subject.memory.sampled_ns = clock_now_ns();
    memory_cache_refresh(p->subject.workshop->cache, p->subject.memory.sampled_ns);
    struct site *frames[256];
    struct unwinder unwinder = {.architecture = &architecture_x86_64,
                                .find = fake_find,
                                .guide = fake_guide,
                                .context = p,
                                .frames = (void **)frames,
                                .max_frames = COUNT_OF(frames)};
    struct stack_range range = {FAKE_STACK, (const uint8_t *)p->stack, sizeof p->stack};
    Pcd__Walk end = unwinder_walk(&unwinder, &p->registers,
                                  &(struct stack_memory){&range, 1, sizeof(uint64_t)});
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < unwinder.n_frames; i++) {
        const struct site_name *name = frames[i]->name;
        if (name)
            g_string_append_printf(text, "%s:%u ", name->lines[0].function, name->lines[0].line);
        else
            g_string_append(text, frames[i]->module->language ? "? " : "native ");
    }
    g_string_append(text, end == PCD__WALK__WALK_COMPLETE ? "" : "cut");
    return g_strchomp(g_string_free(text, false));
}
