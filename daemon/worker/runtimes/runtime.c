#include "worker/runtimes/runtime.h"

#include "base/clock.h"
#include "worker/runtimes/jit.h"

enum {
    /* No runtime is smaller, and most files are, so they need not be read. */
    LEAST_FILE_BYTES = 1 << 20,
    LARGEST_PAGE_BYTES = 64 << 10,
    /* Beyond this, all that was read is forgotten, and read again as samples need it. */
    MAX_HELD_BYTES = 128 << 20,
    /* What a look has read must fit together, even if the worker is kept from running meanwhile. */
    LONGEST_LOOK_MS = 20,
};

static const struct runtime_kind *const kinds[] = {&hotspot_kind, &python_kind, &v8_kind};

struct part {
    struct module *module; /* NULL if the process has no runtime of this kind */
    uint64_t bias;
    void *reader; /* NULL if the build has a problem */
    bool has_warned;
};

struct runtime {
    GList link; /* in its workshop */
    struct subject subject;
    struct part parts[COUNT_OF(kinds)];
    struct jit *jit;
};

static const struct runtime_build *build_of(struct module *module)
{
    if (module->is_studied || module->fd < 0 || module->as_opened.st_size < LEAST_FILE_BYTES)
        return module->runtime_build;
    module->is_studied = true;
    struct error not_elf;
    OWNED(elf_image) image = elf_image_new(module->fd, &not_elf);
    if (!image)
        return NULL;
    struct export_table exports = export_table_of(image);
    for (size_t i = 0; i < COUNT_OF(kinds) && !module->runtime_build; i++)
        if ((module->runtime_build = kinds[i]->study(&exports)))
            module->runtime_build->kind = kinds[i];
    return module->runtime_build;
}

bool runtime_is_needed(const struct sighting *seen, struct module *module)
{
    return module->is_generated || jit_is_dump_path(seen->path) || build_of(module);
}

static void open_part(struct runtime *runtime, struct part *part)
{
    const struct runtime_build *build = part->module ? part->module->runtime_build : NULL;
    if (build && !*build->problem.cause)
        part->reader = build->kind->open(&runtime->subject, build, part->module, part->bias);
}

static void close_part(struct part *part)
{
    if (part->reader)
        part->module->runtime_build->kind->close(MOVE(part->reader));
}

static void set_part(struct runtime *runtime, size_t index, struct module *module, uint64_t bias)
{
    struct part *part = &runtime->parts[index];
    if (part->module == module && part->bias == bias)
        return;
    close_part(part);
    module_ref(module);
    module_unref(part->module);
    *part = (struct part){.module = module, .bias = bias};
    open_part(runtime, part);
}

struct runtime *runtime_new(struct workshop *workshop, uint32_t pid, const struct runtime *parent)
{
    struct runtime *runtime = g_new0(struct runtime, 1);
    runtime->link.data = runtime;
    g_queue_push_tail_link(&workshop->runtimes, &runtime->link);
    runtime->subject = parent ? parent->subject : (struct subject){.workshop = workshop};
    runtime->subject.pid = runtime->subject.tid = pid;
    runtime->subject.memory = target_memory_over(workshop->cache, -1);
    runtime->jit = jit_new(&runtime->subject);
    for (size_t i = 0; parent && i < COUNT_OF(kinds); i++)
        if (parent->parts[i].module)
            set_part(runtime, i, parent->parts[i].module, parent->parts[i].bias);
    return runtime;
}

void runtime_free(struct runtime *runtime)
{
    if (!runtime)
        return;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        close_part(&runtime->parts[i]);
        module_unref(runtime->parts[i].module);
    }
    jit_free(runtime->jit);
    fd_close(&runtime->subject.memory.fd);
    g_queue_unlink(&runtime->subject.workshop->runtimes, &runtime->link);
    g_free(runtime);
}

bool runtime_reads(const struct runtime *runtime, const struct runtime_kind *kind)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i] == kind)
            return runtime->parts[i].reader;
    return false;
}

void runtime_turn_to(struct runtime *runtime, uint32_t target, uint32_t tid, uint64_t time_ns)
{
    struct memory_cache *cache = runtime->subject.workshop->cache;
    uint64_t now_ns = clock_now_ns();
    if (clock_since(memory_cache_look(cache), now_ns) > LONGEST_LOOK_MS * NS_PER_MS)
        memory_cache_refresh(cache, now_ns);
    runtime->subject.target = target;
    runtime->subject.tid = tid;
    runtime->subject.time_ns = runtime->subject.memory.sampled_ns = time_ns;
}

/* Only the start of a segment counts, since V8 maps a part of its code a second time. */
static bool find_bias(const struct module *module, const struct mapping_facts *mapping,
                      uint64_t *bias)
{
    struct error changed_since;
    OWNED(elf_image) image = elf_image_new(module->fd, &changed_since);
    const GElf_Phdr *segment;
    for (size_t i = 0; image && (segment = elf_image_segment(image, i)); i++) {
        uint64_t inside = segment->p_offset - mapping->offset;
        if (segment->p_flags & PF_X && inside < LARGEST_PAGE_BYTES) {
            *bias = mapping->start + inside - segment->p_vaddr;
            return true;
        }
    }
    return false;
}

void runtime_map(struct runtime *runtime, const struct sighting *seen, struct module *module)
{
    if (jit_is_dump_path(seen->path))
        jit_note_dump(runtime->jit, seen);
    const struct runtime_build *build = module->runtime_build;
    uint64_t bias;
    for (size_t i = 0; build && i < COUNT_OF(kinds); i++)
        if (build->kind == kinds[i] && find_bias(module, seen->mapping, &bias))
            set_part(runtime, i, module, bias);
}

void runtime_learn(struct runtime *runtime, const struct record *record)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (runtime->parts[i].reader && kinds[i]->learn)
            kinds[i]->learn(runtime->parts[i].reader, record);
}

bool runtime_claims(struct runtime *runtime, const struct site *site)
{
    if (site->module->is_generated)
        return true;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const struct part *part = &runtime->parts[i];
        if (part->module == site->module && part->reader && kinds[i]->claims)
            return kinds[i]->claims(part->reader, site);
    }
    return false;
}

enum guidance runtime_guide(struct runtime *runtime, struct guided_step *step)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        void *reader = runtime->parts[i].reader;
        enum guidance guidance =
            reader && kinds[i]->guide ? kinds[i]->guide(reader, step) : GUIDANCE_NONE;
        if (guidance != GUIDANCE_NONE)
            return guidance;
    }
    return jit_guide(runtime->jit, step);
}

static bool passes_through(const struct woven_stack *stack, const struct module *module)
{
    for (size_t i = 0; i < stack->n_frames; i++)
        if (stack->frames[i]->module == module || stack->frames[i]->module->is_generated)
            return true;
    return false;
}

void runtime_weave(struct runtime *runtime, const struct record *sample, struct woven_stack *stack)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct part *part = &runtime->parts[i];
        if (part->reader && kinds[i]->weave)
            kinds[i]->weave(part->reader, sample, stack);
        if (part->module && !part->reader && !part->has_warned &&
            passes_through(stack, part->module)) {
            const struct error *problem = &part->module->runtime_build->problem;
            workshop_warn(runtime->subject.workshop, problem->hint, "%s", problem->cause);
            part->has_warned = true;
        }
    }
}

static void forget_all(struct workshop *workshop)
{
    for (GList *link = workshop->runtimes.head; link; link = link->next) {
        struct runtime *runtime = link->data;
        jit_forget(runtime->jit);
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            close_part(&runtime->parts[i]);
    }
    glossary_free(workshop->glossary);
    workshop->glossary = glossary_new();
    for (GList *link = workshop->runtimes.head; link; link = link->next)
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            open_part(link->data, &((struct runtime *)link->data)->parts[i]);
}

void runtime_look_at_all(struct workshop *workshop)
{
    if (!workshop->runtimes.length)
        return;
    memory_cache_refresh(workshop->cache, clock_now_ns());
    if (glossary_charge(workshop->glossary, 0) > MAX_HELD_BYTES)
        forget_all(workshop);
    for (GList *link = workshop->runtimes.head; link; link = link->next) {
        struct runtime *runtime = link->data;
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            if (runtime->parts[i].reader && kinds[i]->look)
                kinds[i]->look(runtime->parts[i].reader);
    }
}
