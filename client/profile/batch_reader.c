#include "profile/batch_reader.h"

#include <inttypes.h>

/* Far beyond any real one, and small enough that sums cannot overflow. */
#define MAX_PERIOD (UINT64_C(1) << 40)

enum table {
    MODULES,
    LOCATIONS,
    STACKS,
    PROCESSES,
    THREADS,
    N_TABLES,
};

struct batch_reader {
    struct profile *profile;
    const struct recording_tables *tables;
    uint64_t *periods; /* of each series: the fixed one, or 0 */
    GPtrArray *strings;
    GArray *indexes[N_TABLES]; /* the profile's index for each entry of the segment's */
    bool is_bad;               /* sticks: from then on nothing is added */
};

struct batch_reader *batch_reader_new(struct profile *profile,
                                      const struct recording_tables *tables,
                                      const Pcd__Segment *segment)
{
    struct batch_reader *r = g_new0(struct batch_reader, 1);
    r->profile = profile;
    r->tables = tables;
    profile->keeps_code |= segment->keeps_code;
    r->periods = g_new(uint64_t, segment->n_series);
    for (size_t i = 0; i < segment->n_series; i++)
        r->periods[i] = segment->series[i]->period;
    r->strings = g_ptr_array_new();
    g_ptr_array_add(r->strings, (char *)profile_string(profile, ""));
    for (size_t i = 0; i < N_TABLES; i++)
        r->indexes[i] = g_array_new(false, false, sizeof(uint32_t));
    return r;
}

void batch_reader_free(struct batch_reader *r)
{
    if (!r)
        return;
    g_free(r->periods);
    g_ptr_array_unref(r->strings);
    for (size_t i = 0; i < N_TABLES; i++)
        g_array_unref(r->indexes[i]);
    g_free(r);
}

/* Turns a segment's number for an entry into its index in the profile. */
static uint32_t index_of(struct batch_reader *r, enum table table, uint32_t id)
{
    r->is_bad |= !id || id > r->indexes[table]->len;
    return r->is_bad ? 0 : g_array_index(r->indexes[table], uint32_t, id - 1);
}

static const char *string_of(struct batch_reader *r, uint32_t id)
{
    r->is_bad |= id >= r->strings->len;
    return r->strings->pdata[r->is_bad ? 0 : id];
}

static uint32_t stack_of(struct batch_reader *r, uint32_t id)
{
    return id ? index_of(r, STACKS, id) : 0;
}

static uint32_t location_of(struct batch_reader *r, uint32_t id)
{
    return index_of(r, LOCATIONS, id);
}

static void append(const struct batch_reader *r, GArray *array, const void *element)
{
    if (!r->is_bad)
        g_array_append_vals(array, element, 1);
}

static void define(const struct batch_reader *r, enum table table, GArray *array,
                   const void *element)
{
    append(r, r->indexes[table], &array->len);
    append(r, array, element);
}

static void add_code(struct batch_reader *r, const Pcd__Batch *batch)
{
    struct profile *profile = r->profile;
    for (size_t i = 0; i < batch->n_modules; i++) {
        const Pcd__Module *module = batch->modules[i];
        define(r, MODULES, profile->modules,
               &(struct profile_module){
                   module->kind, string_of(r, module->path), string_of(r, module->build_id),
                   string_of(r, module->problem), string_of(r, module->distribution),
                   string_of(r, module->language)});
    }
    for (size_t i = 0; i < batch->n_locations; i++) {
        const Pcd__Location *location = batch->locations[i];
        define(r, LOCATIONS, profile->locations,
               &(struct profile_location){.module = index_of(r, MODULES, location->module),
                                          .offset = location->offset,
                                          .address = location->address});
    }
}

static void add_name(struct batch_reader *r, const Pcd__Name *name)
{
    struct profile *profile = r->profile;
    uint32_t index = location_of(r, name->location);
    uint32_t first_line = profile->lines->len;
    r->is_bad |= name->n_lines > NAME_MAX_FRAMES;
    for (size_t i = 0; i < name->n_lines; i++)
        append(r, profile->lines,
               &(struct profile_line){string_of(r, name->lines[i]->function),
                                      string_of(r, name->lines[i]->file), name->lines[i]->line,
                                      name->lines[i]->start_line});
    if (r->is_bad)
        return;
    struct profile_location *location = profile_location(profile, index);
    location->first_line = first_line;
    location->n_lines = (uint32_t)name->n_lines;
    location->function_offset = name->function_offset;
}

static void add_machine_code(struct batch_reader *r, const Pcd__Code *code)
{
    uint32_t module = index_of(r, MODULES, code->module);
    r->is_bad = r->is_bad || !code_store_add(r->profile->code, module, code, r->strings);
}

static void add_stacks(struct batch_reader *r, const Pcd__Batch *batch)
{
    r->is_bad |= batch->n_stack_parent != batch->n_stack_location;
    for (size_t i = 0; i < batch->n_stack_parent && !r->is_bad; i++) {
        struct profile_stack stack = {.parent = stack_of(r, batch->stack_parent[i]),
                                      .location = location_of(r, batch->stack_location[i])};
        stack.depth = profile_stack(r->profile, stack.parent)->depth + 1;
        r->is_bad |= stack.depth > PROFILE_MAX_DEPTH;
        define(r, STACKS, r->profile->stacks, &stack);
    }
}

/* Each segment sends its processes afresh. */
static void add_process(struct batch_reader *r, const Pcd__Process *sent)
{
    struct profile_process process = {
        .stint = g_hash_table_lookup(r->tables->stints, GUINT_TO_POINTER(sent->target)),
        .pid = r->tables->has_host_pids ? sent->pid : 0,
        .container_pid = sent->container_pid,
        .name = string_of(r, sent->name),
    };
    r->is_bad |= !process.stint;
    if (r->is_bad)
        return;
    if (!*process.name)
        process.name = profile_string(r->profile, sent->pid ? "[unknown]" : "[exiting]");

    g_autofree char *key =
        g_strdup_printf("%u %" PRIu64 " %s", sent->target, sent->serial, process.name);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(r->tables->processes, key));
    if (!number) {
        number = g_array_append_val(r->profile->processes, process)->len;
        g_hash_table_insert(r->tables->processes, MOVE(key), GUINT_TO_POINTER(number));
    }
    uint32_t index = number - 1;
    g_array_append_val(r->indexes[PROCESSES], index);
}

static void add_thread(struct batch_reader *r, const Pcd__Thread *sent)
{
    define(r, THREADS, r->profile->threads,
           &(struct profile_thread){index_of(r, PROCESSES, sent->process), sent->tid,
                                    string_of(r, sent->name), sent->container_tid,
                                    sent->is_goroutines});
}

#define CELL(column) (batch->n_##column ? batch->column[i] : 0)

/* Gives its index. */
static uint32_t add_detail(struct batch_reader *r, const Pcd__Batch *batch, size_t i)
{
    if (!CELL(state) && !CELL(call_ns))
        return 0;
    struct profile_detail detail = {
        .state = MIN((uint32_t)CELL(state), PCD__STATE__STATE_OTHER),
        .second_stack = stack_of(r, CELL(second_stack)),
        .symbol = CELL(symbol) ? location_of(r, CELL(symbol)) + 1 : 0,
        .holder = CELL(holder),
        .duration_ns = MIN(CELL(duration_ns), MAX_PERIOD),
        .address = CELL(address),
        .call_ns = MIN(CELL(call_ns), MAX_PERIOD),
        .party = CELL(party) ? string_of(r, CELL(party)) : NULL,
    };
    append(r, r->profile->details, &detail);
    return r->profile->details->len - 1;
}

static void add_samples(struct batch_reader *r, const Pcd__Batch *batch)
{
    size_t n = batch->n_time_delta_ns;
    r->is_bad |= batch->n_stack != n || batch->n_thread != n || batch->n_walk != n;
    const size_t optional[] = {batch->n_period,  batch->n_series,       batch->n_duration_ns,
                               batch->n_address, batch->n_second_stack, batch->n_state,
                               batch->n_party,   batch->n_symbol,       batch->n_holder,
                               batch->n_call_ns};
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        r->is_bad |= optional[i] && optional[i] != n;
    uint64_t time_ns = 0;
    for (size_t i = 0; i < n && !r->is_bad; i++) {
        time_ns += (uint64_t)batch->time_delta_ns[i];
        uint32_t series = batch->n_series ? batch->series[i] : 0;
        r->is_bad |= series >= profile_n_series(r->profile);
        if (r->is_bad)
            break;
        uint64_t period = batch->n_period ? batch->period[i] : r->periods[series];
        struct profile_sample sample = {
            .time_ns = time_ns,
            .period = CLAMP(period, 1, MAX_PERIOD),
            .stack = stack_of(r, batch->stack[i]),
            .thread = index_of(r, THREADS, batch->thread[i]),
            .walk = batch->walk[i],
            .detail = add_detail(r, batch, i),
        };
        append(r, profile_series(r->profile, series).samples, &sample);
    }
}

bool batch_reader_add(struct batch_reader *r, const Pcd__Batch *batch, struct error *err)
{
    for (size_t i = 0; i < batch->n_strings; i++)
        g_ptr_array_add(r->strings, (char *)profile_string(r->profile, batch->strings[i]));
    add_code(r, batch);
    for (size_t i = 0; i < batch->n_names; i++)
        add_name(r, batch->names[i]);
    for (size_t i = 0; i < batch->n_code; i++)
        add_machine_code(r, batch->code[i]);
    add_stacks(r, batch);
    for (size_t i = 0; i < batch->n_processes; i++)
        add_process(r, batch->processes[i]);
    for (size_t i = 0; i < batch->n_threads; i++)
        add_thread(r, batch->threads[i]);
    add_samples(r, batch);
    r->profile->lost += batch->lost;
    r->profile->dropped += batch->dropped;
    r->profile->thinned += batch->thinned;
    r->profile->carried += batch->carried;
    r->profile->throttles += batch->throttles;
    return !r->is_bad || error_set(err, ERROR_MALFORMED, 0, NULL,
                                   "a batch refers to something that was never sent");
}
