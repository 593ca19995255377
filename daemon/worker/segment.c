#include "worker/segment.h"

#include <string.h>

#include "ipc/bounds.h"
#include "ipc/gauges.h"
#include "worker/code_picker.h"

enum {
    BATCH_BYTES = 256 << 10,
    ENTRY_BYTES = 48, /* no entry but a string, a name or code is longer on the wire */
};

/* The tables of a batch that hold pointers. */
enum table {
    STRINGS,
    MODULES,
    LOCATIONS,
    PROCESSES,
    THREADS,
    NAMES,
    CODE,
    N_TABLES,
};

enum column {
    STACK_PARENT,
    STACK_LOCATION,
    SAMPLE_STACK,
    SAMPLE_THREAD,
    SAMPLE_WALK,
    SAMPLE_SERIES,
    SAMPLE_STATE,
    SAMPLE_HOLDER,
    SAMPLE_PARTY,
    SAMPLE_SYMBOL,
    SAMPLE_SECOND_STACK,
    /* The rest are of 64 bits. */
    SAMPLE_DURATION,
    SAMPLE_ADDRESS,
    SAMPLE_CALL,
    N_COLUMNS,
};

struct name {
    Pcd__Name message;
    Pcd__Line lines[]; /* followed by a pointer to each */
};

struct code {
    Pcd__Code message;
    uint64_t callee_addresses[]; /* followed by their names, and then the data */
};

struct segment {
    uint32_t serial; /* never 0 */
    bool hides_pids;
    bool has_several_series;
    GByteArray *out;
    GHashTable *string_ids; /* owns the text as it came */
    struct pair_map stack_ids;
    uint32_t n_entries[N_TABLES];
    /* If it keeps code: */
    struct namer_link *namer;
    struct code_picker *picker;
    struct pair_map callees_sent; /* by address and module */
    /* The next batch: */
    GPtrArray *tables[N_TABLES];
    GArray *columns[N_COLUMNS];
    uint32_t details_used; /* a bit for each column that is not all zeros */
    GArray *time_deltas;
    GArray *periods;
    bool needs_periods;
    struct losses losses;
    size_t batch_bytes;
    uint64_t last_time_ns;
    uint64_t through_ns;
};

struct segment *segment_new(const Pcd__Segment *header, bool hides_pids, GByteArray *out)
{
    struct segment *segment = g_new0(struct segment, 1);
    segment->serial = header->index + 1;
    segment->hides_pids = hides_pids;
    segment->has_several_series = header->n_series > 1;
    segment->out = out;
    segment->through_ns = header->start_ns;
    segment->string_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < N_TABLES; i++)
        segment->tables[i] = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < N_COLUMNS; i++)
        segment->columns[i] =
            g_array_new(false, false, i < SAMPLE_DURATION ? sizeof(uint32_t) : sizeof(uint64_t));
    segment->time_deltas = g_array_new(false, false, sizeof(int64_t));
    segment->periods = g_array_new(false, false, sizeof(uint64_t));

    Pcd__Frame frame =
        WITH_BODY(pcd__frame, PCD__FRAME__BODY_SEGMENT, segment, (Pcd__Segment *)header);
    frame_append(out, &frame.base);
    return segment;
}

void segment_free(struct segment *segment)
{
    if (!segment)
        return;
    if (segment->namer)
        namer_link_want_code(segment->namer, NULL, NULL);
    code_picker_free(segment->picker);
    pair_map_clear(&segment->callees_sent);
    g_hash_table_unref(segment->string_ids);
    pair_map_clear(&segment->stack_ids);
    for (size_t i = 0; i < N_TABLES; i++)
        g_ptr_array_unref(segment->tables[i]);
    for (size_t i = 0; i < N_COLUMNS; i++)
        g_array_unref(segment->columns[i]);
    g_array_unref(segment->time_deltas);
    g_array_unref(segment->periods);
    g_free(segment);
}

#define LEND(field, elements, count) (batch.field = (void *)(elements), batch.n_##field = (count))
#define LEND_TABLE(field, table)                                                                   \
    LEND(field, segment->tables[table]->pdata, segment->tables[table]->len)
#define LEND_COLUMN(field, array) LEND(field, (array)->data, (array)->len)
#define LEND_DETAIL(field, column)                                                                 \
    LEND(field, segment->columns[column]->data,                                                    \
         segment->details_used >> (column)&1 ? segment->columns[column]->len : 0)

void segment_flush(struct segment *segment, uint64_t through_ns)
{
    Pcd__Batch batch = PCD__BATCH__INIT;
    LEND_TABLE(strings, STRINGS);
    LEND_TABLE(modules, MODULES);
    LEND_TABLE(locations, LOCATIONS);
    LEND_TABLE(processes, PROCESSES);
    LEND_TABLE(threads, THREADS);
    LEND_TABLE(names, NAMES);
    LEND_TABLE(code, CODE);
    LEND_COLUMN(stack_parent, segment->columns[STACK_PARENT]);
    LEND_COLUMN(stack_location, segment->columns[STACK_LOCATION]);
    LEND_COLUMN(stack, segment->columns[SAMPLE_STACK]);
    LEND_COLUMN(thread, segment->columns[SAMPLE_THREAD]);
    LEND_COLUMN(walk, segment->columns[SAMPLE_WALK]);
    LEND_COLUMN(series, segment->columns[SAMPLE_SERIES]);
    LEND_DETAIL(state, SAMPLE_STATE);
    LEND_DETAIL(holder, SAMPLE_HOLDER);
    LEND_DETAIL(party, SAMPLE_PARTY);
    LEND_DETAIL(symbol, SAMPLE_SYMBOL);
    LEND_DETAIL(second_stack, SAMPLE_SECOND_STACK);
    LEND_DETAIL(duration_ns, SAMPLE_DURATION);
    LEND_DETAIL(address, SAMPLE_ADDRESS);
    LEND_DETAIL(call_ns, SAMPLE_CALL);
    LEND_COLUMN(time_delta_ns, segment->time_deltas);
    if (segment->needs_periods)
        LEND_COLUMN(period, segment->periods);
    batch.lost = segment->losses.lost;
    batch.dropped = segment->losses.dropped;
    batch.thinned = segment->losses.thinned;
    batch.carried = segment->losses.carried;
    batch.throttles = segment->losses.throttles;
    batch.through_ns = segment->through_ns = MAX(segment->through_ns, through_ns);
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_BATCH, batch, &batch);
    frame_append(segment->out, &frame.base);
    gauges_count_batch(&batch);

    for (size_t i = 0; i < N_TABLES; i++)
        g_ptr_array_set_size(segment->tables[i], 0);
    for (size_t i = 0; i < N_COLUMNS; i++)
        g_array_set_size(segment->columns[i], 0);
    g_array_set_size(segment->time_deltas, 0);
    g_array_set_size(segment->periods, 0);
    segment->losses = (struct losses){0};
    segment->needs_periods = false;
    segment->details_used = 0;
    segment->batch_bytes = 0;
    segment->last_time_ns = 0;
}

/* Entries refer only backwards, so a batch may end after any of them. */
static void count_bytes(struct segment *segment, size_t bytes)
{
    segment->batch_bytes += bytes;
    if (segment->batch_bytes > BATCH_BYTES)
        segment_flush(segment, segment->last_time_ns);
}

/* Takes over the entry, and gives its number. */
static uint32_t add_entry(struct segment *segment, enum table table, void *entry)
{
    g_ptr_array_add(segment->tables[table], entry);
    count_bytes(segment, ENTRY_BYTES + (table == STRINGS ? strlen(entry) : 0));
    return ++segment->n_entries[table];
}

static bool is_sent(const struct segment *segment, struct segment_id id)
{
    return id.segment == segment->serial;
}

static struct segment_id send_entry(struct segment *segment, enum table table,
                                    const ProtobufCMessage *message)
{
    void *copy = g_memdup2(message, message->descriptor->sizeof_message);
    return (struct segment_id){segment->serial, add_entry(segment, table, copy)};
}

static uint32_t string_id(struct segment *segment, const char *text)
{
    if (!text || !*text)
        return 0;
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(segment->string_ids, text));
    if (!id) {
        id = add_entry(segment, STRINGS, g_utf8_make_valid(text, -1));
        g_hash_table_insert(segment->string_ids, g_strdup(text), GUINT_TO_POINTER(id));
    }
    return id;
}

static uint32_t module_id(struct segment *segment, struct module *module)
{
    if (!is_sent(segment, module->entry)) {
        Pcd__Module entry = PCD__MODULE__INIT;
        entry.kind = module->kind;
        entry.path = string_id(segment, module->path);
        entry.build_id = string_id(segment, module_build_id(module));
        entry.problem = string_id(segment, module->problem);
        entry.distribution = string_id(segment, module->distribution);
        entry.language = string_id(segment, module->language);
        module->entry = send_entry(segment, MODULES, &entry.base);
    }
    return module->entry.id;
}

void segment_add_name(struct segment *segment, const struct site *site)
{
    if (!is_sent(segment, site->location) || !site->name)
        return;
    size_t n_lines = site->name->n_lines;
    struct name *name = g_malloc(sizeof *name + n_lines * (sizeof(Pcd__Line) + sizeof(void *)));
    name->message = (Pcd__Name)PCD__NAME__INIT;
    name->message.location = site->location.id;
    name->message.function_offset = site->name->function_offset;
    name->message.lines = (Pcd__Line **)(name->lines + n_lines);
    name->message.n_lines = n_lines;
    for (size_t i = 0; i < n_lines; i++) {
        Pcd__Line *line = name->message.lines[i] = &name->lines[i];
        *line = (Pcd__Line)PCD__LINE__INIT;
        line->function = string_id(segment, site->name->lines[i].function);
        line->file = string_id(segment, site->name->lines[i].file);
        line->line = site->name->lines[i].line;
        line->start_line = site->name->lines[i].start_line;
    }
    segment->batch_bytes += n_lines * ENTRY_BYTES;
    add_entry(segment, NAMES, name);
    if (segment->picker)
        code_picker_place(segment->picker, site);
}

static void add_code(void *context, struct module *module, uint64_t offset,
                     const Ipc__PieceCode *found)
{
    struct segment *segment = context;
    size_t room = found->n_callee_name;
    struct code *code =
        g_malloc(sizeof *code + room * (sizeof(uint64_t) + sizeof(uint32_t)) + found->data.len);
    Pcd__Code *message = &code->message;
    *message = (Pcd__Code)PCD__CODE__INIT;
    message->module = module_id(segment, module);
    message->offset = offset;
    message->address = found->address;
    message->machine = found->machine;
    message->callee_address = code->callee_addresses;
    message->callee_name = (uint32_t *)(code->callee_addresses + room);
    message->data.data = memcpy(message->callee_name + room, found->data.data, found->data.len);
    message->data.len = found->data.len;
    for (size_t i = 0; i < room; i++) {
        if (pair_map_get(&segment->callees_sent, found->callee_address[i], module->id))
            continue;
        pair_map_put(&segment->callees_sent, found->callee_address[i], module->id, true);
        code_picker_charge(segment->picker, strlen(found->callee_name[i]));
        message->callee_address[message->n_callee_address++] = found->callee_address[i];
        message->callee_name[message->n_callee_name++] = string_id(segment, found->callee_name[i]);
    }
    segment->batch_bytes += pcd__code__get_packed_size(message);
    add_entry(segment, CODE, code);
}

static void ask_for_code(void *namer, struct module *module, uint64_t offset, uint32_t size)
{
    namer_link_ask_code(namer, module, offset, size);
}

void segment_keep_code(struct segment *segment, struct namer_link *namer)
{
    segment->namer = namer;
    segment->picker = code_picker_new(ask_for_code, namer);
    namer_link_want_code(namer, add_code, segment);
}

static uint32_t location_id(struct segment *segment, struct site *site)
{
    if (!is_sent(segment, site->location)) {
        Pcd__Location entry = PCD__LOCATION__INIT;
        entry.module = module_id(segment, site->module);
        /* A kernel address would give away where the kernel is loaded. */
        bool has_offset =
            site->module->kind != PCD__MODULE__KIND__KERNEL && !site->module->language;
        entry.offset = has_offset && !(site->offset & NAME_OF_DATA) ? site->offset : 0;
        entry.address = module_address_of(site->module, site->offset);
        site->location = send_entry(segment, LOCATIONS, &entry.base);
        segment_add_name(segment, site);
    }
    return site->location.id;
}

static uint32_t stack_id(struct segment *segment, struct site *const *frames, size_t n_frames)
{
    uint32_t id = 0;
    while (n_frames--) {
        uint32_t parent = id;
        uint32_t location = location_id(segment, frames[n_frames]);
        id = pair_map_get(&segment->stack_ids, parent, location);
        if (!id) {
            id = (uint32_t)segment->stack_ids.count + 1;
            pair_map_put(&segment->stack_ids, parent, location, id);
            g_array_append_val(segment->columns[STACK_PARENT], parent);
            g_array_append_val(segment->columns[STACK_LOCATION], location);
            count_bytes(segment, 2 * sizeof(uint64_t));
        }
    }
    return id;
}

static uint32_t process_id(struct segment *segment, struct process *process)
{
    if (!is_sent(segment, process->entry)) {
        Pcd__Process entry = PCD__PROCESS__INIT;
        entry.target = process->target;
        entry.serial = process->serial;
        entry.pid = segment->hides_pids ? 0 : process->pid;
        entry.container_pid = process->container_pid;
        entry.name = string_id(segment, process->name);
        process->entry = send_entry(segment, PROCESSES, &entry.base);
    }
    return process->entry.id;
}

static uint32_t thread_id(struct segment *segment, struct thread *thread)
{
    uint32_t process = process_id(segment, thread->process);
    if (!is_sent(segment, thread->entry) || thread->process_entry_id != process) {
        Pcd__Thread entry = PCD__THREAD__INIT;
        entry.process = thread->process_entry_id = process;
        entry.tid = segment->hides_pids ? 0 : thread->tid;
        entry.container_tid = thread->container_tid;
        entry.is_goroutines = thread->is_goroutines;
        entry.name = string_id(segment, thread->name);
        thread->entry = send_entry(segment, THREADS, &entry.base);
    }
    return thread->entry.id;
}

/* No batch ends between this and the sample's other columns. */
static void add_detail(struct segment *segment, const struct sample_detail *detail)
{
    const uint64_t values[N_COLUMNS] = {
        [SAMPLE_STATE] = detail->state,
        [SAMPLE_HOLDER] = detail->holder,
        [SAMPLE_PARTY] = string_id(segment, detail->party),
        [SAMPLE_SYMBOL] = detail->symbol ? location_id(segment, detail->symbol) : 0,
        [SAMPLE_SECOND_STACK] = stack_id(segment, detail->second_frames, detail->n_second_frames),
        [SAMPLE_DURATION] = detail->duration_ns,
        [SAMPLE_ADDRESS] = detail->address,
        [SAMPLE_CALL] = detail->call_ns,
    };
    for (enum column i = SAMPLE_STATE; i < N_COLUMNS; i++) {
        uint32_t narrow = (uint32_t)values[i];
        g_array_append_vals(segment->columns[i], i < SAMPLE_DURATION ? (void *)&narrow : &values[i],
                            1);
        segment->details_used |= (uint32_t)(values[i] != 0) << i;
    }
    segment->batch_bytes += ENTRY_BYTES;
}

void segment_add_sample(struct segment *segment, const struct sample *sample)
{
    uint32_t stack = stack_id(segment, sample->frames, sample->n_frames);
    uint32_t thread = thread_id(segment, sample->thread);
    if (segment->picker)
        code_picker_count(segment->picker, sample->frames, sample->n_frames);
    if (sample->detail)
        add_detail(segment, sample->detail);
    uint32_t walk = sample->walk;
    int64_t delta_ns = (int64_t)(sample->time_ns - segment->last_time_ns);
    segment->last_time_ns = sample->time_ns;
    g_array_append_val(segment->columns[SAMPLE_STACK], stack);
    g_array_append_val(segment->columns[SAMPLE_THREAD], thread);
    g_array_append_val(segment->columns[SAMPLE_WALK], walk);
    g_array_append_val(segment->time_deltas, delta_ns);
    if (segment->has_several_series)
        g_array_append_val(segment->columns[SAMPLE_SERIES], sample->series);
    g_array_append_val(segment->periods, sample->period);
    segment->needs_periods |= sample->has_own_period;
    count_bytes(segment, ENTRY_BYTES);
}

void segment_add_losses(struct segment *segment, struct losses losses)
{
    segment->losses.lost += losses.lost;
    segment->losses.dropped += losses.dropped;
    segment->losses.thinned += losses.thinned;
    segment->losses.carried += losses.carried;
    segment->losses.throttles += losses.throttles;
}
