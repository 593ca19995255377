#include "worker/modes/goroutines.h"

#include "base/clock.h"
#include "object/go_table.h"
#include "worker/modes/goroutine_list.h"

enum {
    /* At each look, of all processes together: */
    MOST_SAMPLED = 128,
    MOST_LISTED = 100000,
    MOST_STACK_BYTES = 64 << 10,
    MOST_ATTEMPTS = 8,
    NEAR_SP_WORDS = 48,
    SEMAPHORE_IN_MUTEX = 4,
};

/* What a function says of a goroutine. */
enum meaning {
    MEANS_NOTHING = 1,
    MEANS_PARKED,
    MEANS_PREEMPTED,
    MEANS_RUNTIME, /* one that began with it is the runtime's own */
};

struct program {
    uint64_t serial;
    uint32_t pid;
    int memory;            /* -1 if it cannot be read, or need not be again */
    struct module *module; /* referenced */
    struct go_table *table;
    struct pair_map meanings; /* by address in the file */
    uint64_t bias;
    uint64_t list; /* 0 until it is found */
    unsigned n_attempts;
    uint64_t looked_ns;
};

struct goroutines {
    struct desk *desk;
    GHashTable *programs;   /* by PID */
    struct pair_map not_go; /* by module */
    uint8_t stack[MOST_STACK_BYTES];
};

static void free_program(void *element)
{
    struct program *program = element;
    fd_close(&program->memory);
    pair_map_clear(&program->meanings);
    go_table_free(program->table);
    module_unref(program->module);
    g_free(program);
}

struct goroutines *goroutines_new(struct desk *desk)
{
    struct goroutines *goroutines = g_new0(struct goroutines, 1);
    goroutines->desk = desk;
    goroutines->programs = g_hash_table_new_full(NULL, NULL, NULL, free_program);
    return goroutines;
}

void goroutines_free(struct goroutines *goroutines)
{
    if (!goroutines)
        return;
    g_hash_table_unref(goroutines->programs);
    pair_map_clear(&goroutines->not_go);
    g_free(goroutines);
}

void goroutines_meet(struct goroutines *goroutines, const struct sign *waiting)
{
    struct desk *desk = goroutines->desk;
    const struct process *process = waiting->thread->process;
    const struct program *known =
        g_hash_table_lookup(goroutines->programs, GUINT_TO_POINTER(process->pid));
    if (known && known->serial == process->serial)
        return;
    const struct site *site =
        address_space_find(process->space, waiting->record->sample.user.value[REGISTER_PC]);
    const struct elf_image *image = site ? module_image(site->module) : NULL;
    if (!image || pair_map_get(&goroutines->not_go, site->module->id, 0))
        return;
    struct program program = {process->serial, process->pid, .table = go_table_new(image),
                              .looked_ns = waiting->trace.left_ns};
    if (!program.table)
        pair_map_put(&goroutines->not_go, site->module->id, 0, true);
    if (!program.table || !address_space_load_bias(process->space, site->module, &program.bias)) {
        go_table_free(program.table);
        return;
    }
    struct error err;
    program.module = module_ref(site->module);
    program.memory = desk_open(desk, IPC__QUERY__KIND__MEMORY, waiting->thread, &err);
    if (program.memory < 0 && err.kind != ERROR_NOT_FOUND)
        desk_warn(desk, "goroutines_hidden", err.hint, "parked goroutines are missing: %s",
                  err.cause);
    g_hash_table_insert(goroutines->programs, GUINT_TO_POINTER(program.pid),
                        g_memdup2(&program, sizeof program));
}

bool goroutines_are_known(const struct goroutines *goroutines)
{
    return g_hash_table_size(goroutines->programs);
}

static enum meaning meaning_of(struct program *program, uint64_t address)
{
    static const char *const yielding[] = {"runtime.asyncPreempt2", "runtime.Gosched",
                                           "runtime.goyield", NULL};
    enum meaning meaning = pair_map_get(&program->meanings, address, 0);
    struct go_place place;
    if (meaning || !go_table_place(program->table, address, &place))
        return meaning ? meaning : MEANS_NOTHING;
    const char *name = place.function;
    meaning = g_str_equal(name, "runtime.gopark") ? MEANS_PARKED
              : g_strv_contains(yielding, name)   ? MEANS_PREEMPTED
              : (g_str_has_prefix(name, "runtime.") && !g_str_equal(name, "runtime.main")) ||
                      g_str_has_prefix(name, "unique.")
                  ? MEANS_RUNTIME
                  : MEANS_NOTHING;
    pair_map_put(&program->meanings, address, 0, meaning);
    return meaning;
}

/* On the way to sleep on a sync.Mutex, both its address and that of its semaphore are spilled. */
static uint64_t guess_mutex(struct span stack)
{
    uint64_t words[NEAR_SP_WORDS] = {0};
    memcpy(words, stack.bytes, MIN(stack.size, sizeof words));
    for (size_t i = 0; i < NEAR_SP_WORDS; i++)
        for (size_t j = i + 1; words[i] > UINT16_MAX && j < NEAR_SP_WORDS; j++)
            if (words[j] + SEMAPHORE_IN_MUTEX == words[i] && words[j] % SEMAPHORE_IN_MUTEX == 0)
                return words[j];
    return 0;
}

/* Fills in the record, unless the goroutine is on a thread, has ended or moves meanwhile. */
static enum meaning copy_stack(struct goroutines *goroutines, struct program *program,
                               uint64_t address, struct record *record)
{
    struct goroutine before;
    struct goroutine after;
    if (!goroutine_read(program->memory, address, &before) || before.thread ||
        before.sp < before.stack_low || before.sp >= before.stack_high || before.sp > INT64_MAX)
        return MEANS_NOTHING;
    enum meaning meaning = meaning_of(program, before.pc - 1 - program->bias);
    size_t size = MIN(before.stack_high - before.sp, MOST_STACK_BYTES);
    if ((meaning != MEANS_PARKED && meaning != MEANS_PREEMPTED) ||
        pread(program->memory, goroutines->stack, size, (off_t)before.sp) != (ssize_t)size ||
        !goroutine_read(program->memory, address, &after) || after.thread ||
        after.sp != before.sp || after.pc != before.pc)
        return MEANS_NOTHING;
    record->data = (struct span){goroutines->stack, size};
    registers_set(&record->sample.user, REGISTER_SP, before.sp);
    registers_set(&record->sample.user, REGISTER_PC, before.pc - 1);
    return meaning;
}

static bool is_the_runtimes(struct program *program, const struct sample *sample)
{
    /* The outermost frame is that of runtime.goexit. */
    const struct site *first = sample->n_frames > 1 ? sample->frames[sample->n_frames - 2] : NULL;
    return first && first->module == program->module && sample->walk == PCD__WALK__WALK_COMPLETE &&
           meaning_of(program, module_address_of(first->module, first->offset)) == MEANS_RUNTIME;
}

static void sample_one(struct goroutines *goroutines, struct program *program,
                       struct thread *thread, uint64_t address, struct entry entry)
{
    struct desk *desk = goroutines->desk;
    struct record record = {.time_ns = entry.time_ns,
                            .sample.architecture =
                                elf_image_architecture(module_image(program->module))};
    enum meaning meaning = copy_stack(goroutines, program, address, &record);
    if (meaning == MEANS_NOTHING)
        return;
    struct sample sample = {.thread = thread};
    sampler_walk(desk->sampler, &record, false, &sample);
    if (is_the_runtimes(program, &sample))
        return;
    OWNED(glimpse) glimpse = desk_glimpse(desk, &sample);
    entry.glimpse = glimpse;
    entry.detail.state =
        meaning == MEANS_PARKED ? PCD__STATE__STATE_CONDITION : PCD__STATE__STATE_RUNQUEUE;
    entry.detail.party = meaning == MEANS_PARKED ? NULL : "[its own goroutines]";
    entry.detail.address = meaning == MEANS_PARKED ? guess_mutex(record.data) : 0;
    entry.detail.symbol = address_space_find_variable(thread->process->space, entry.detail.address);
    desk_put(desk, &entry);
}

static bool find_list(struct desk *desk, struct program *program)
{
    if (program->list || program->memory < 0 || program->n_attempts == MOST_ATTEMPTS)
        return program->list && program->memory >= 0;
    program->list =
        goroutine_list_find(program->memory, module_image(program->module), program->bias);
    if (!program->list &&
        (++program->n_attempts == MOST_ATTEMPTS || desk->mode->kind == MODE_STACKS))
        desk_warn(desk, "goroutines_hidden", "",
                  "parked goroutines are missing: pcd cannot find their list in %s",
                  program->module->path);
    return program->list;
}

static void look_at(struct goroutines *goroutines, struct program *program, struct process *process,
                    uint64_t now_ns)
{
    bool lists_all = goroutines->desk->mode->kind == MODE_STACKS;
    size_t most =
        lists_all ? MOST_LISTED : MOST_SAMPLED / g_hash_table_size(goroutines->programs) + 1;
    uint64_t stride = 1;
    g_autoptr(GArray) picked = goroutine_list_pick(program->memory, program->list, most, &stride);
    uint64_t span_ns = clock_since(program->looked_ns, now_ns);
    struct entry entry = {.time_ns = lists_all ? now_ns : program->looked_ns,
                          .weight = stride * (lists_all ? 1 : span_ns),
                          .detail.duration_ns = lists_all ? 0 : span_ns};
    struct thread thread = {.process = process, .name = "goroutines", .is_goroutines = true};
    for (guint i = 0; i < picked->len; i++)
        sample_one(goroutines, program, &thread, g_array_index(picked, uint64_t, i), entry);
    program->looked_ns = now_ns;
    if (lists_all)
        fd_close(&program->memory);
}

void goroutines_look(struct goroutines *goroutines, uint64_t now_ns)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, goroutines->programs);
    for (struct program *program; g_hash_table_iter_next(&each, NULL, (void **)&program);) {
        struct process *process = process_table_find(goroutines->desk->processes, program->pid);
        if (!process || process->serial != program->serial || !module_image(program->module))
            g_hash_table_iter_remove(&each);
        else if (find_list(goroutines->desk, program))
            look_at(goroutines, program, process, now_ns);
    }
}
