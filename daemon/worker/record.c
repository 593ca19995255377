#include "worker/record.h"

#include <sys/sysmacros.h>

#include "base/cursor.h"
#include "ipc/live_sample.h"
#include "ipc/sample_format.h"

#ifdef __aarch64__
/* Perf numbers the registers as DWARF does. A 32-bit task has its PC in the same place. */
#define REGISTER_NUMBERS architecture_arm64.from_dwarf
#define WIDE_ARCHITECTURE (&architecture_arm64)
#define NARROW_ARCHITECTURE NULL
#else
#define REGISTER_NUMBERS                                                                           \
    ((const uint8_t[]){0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15})
#define WIDE_ARCHITECTURE (&architecture_x86_64)
#define NARROW_ARCHITECTURE (&architecture_x86)
#endif

G_STATIC_ASSERT(__builtin_popcountll(SAMPLE_REGISTER_MASK) == LIVE_REGISTERS);

static void decode_registers(struct cursor *c, bool is_narrow, struct record *record)
{
    record->sample.architecture = is_narrow ? NARROW_ARCHITECTURE : WIDE_ARCHITECTURE;
    for (int i = 0; i < LIVE_REGISTERS; i++) {
        uint64_t value = cursor_u64(c);
        registers_set(&record->sample.user, REGISTER_NUMBERS[i],
                      is_narrow ? (uint32_t)value : value);
    }
}

static struct span take_array(struct cursor *c, uint64_t count, size_t width)
{
    return (struct span){cursor_take(c, count, width), count * width};
}

static void decode_sample(struct cursor *c, bool has_period, struct record *record)
{
    record->kind = RECORD_SAMPLE;
    record->event_id = cursor_u64(c);
    record->pid = cursor_u32(c);
    record->tid = cursor_u32(c);
    record->time_ns = cursor_u64(c);
    record->sample.weight = 1;
    record->sample.period = has_period ? cursor_u64(c) : 0;

    record->kernel_chain = take_array(c, cursor_u64(c), sizeof(uint64_t));

    uint64_t abi = cursor_u64(c);
    if (abi != PERF_SAMPLE_REGS_ABI_NONE)
        decode_registers(c, abi == PERF_SAMPLE_REGS_ABI_32, record);

    uint64_t reserved = cursor_u64(c);
    record->data.bytes = cursor_take(c, reserved, 1);
    uint64_t copied = reserved ? cursor_u64(c) : 0;
    record->data.size = MIN(copied, reserved);
}

static struct span take_text(struct cursor *c)
{
    const char *text = cursor_string(c);
    return (struct span){(const uint8_t *)text, strlen(text) + 1};
}

static void decode_map(struct cursor *c, struct record *record)
{
    record->kind = RECORD_MAP;
    record->pid = cursor_u32(c);
    record->tid = cursor_u32(c);
    record->map.start = cursor_u64(c);
    record->map.end = record->map.start + cursor_u64(c);
    record->map.offset = cursor_u64(c);
    /* We never ask for build IDs, so these are a device and an inode whatever `misc` says. */
    uint32_t major = cursor_u32(c);
    record->map.device = makedev(major, cursor_u32(c));
    record->map.inode = cursor_u64(c);
    cursor_take(c, 2, sizeof(uint64_t)); /* generation, protection, flags */
    record->data = take_text(c);
}

static void decode_side_band(struct cursor *c, uint32_t type, uint16_t misc, struct record *record)
{
    switch (type) {
    case PERF_RECORD_MMAP2:
        decode_map(c, record);
        break;
    case PERF_RECORD_COMM:
        record->kind = misc & PERF_RECORD_MISC_COMM_EXEC ? RECORD_EXEC : RECORD_RENAME;
        record->pid = cursor_u32(c);
        record->tid = cursor_u32(c);
        record->data = take_text(c);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->kind = type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
        record->pid = cursor_u32(c);
        record->parent.pid = cursor_u32(c);
        record->tid = cursor_u32(c);
        record->parent.tid = cursor_u32(c);
        break;
    case PERF_RECORD_LOST:
        record->kind = RECORD_LOST;
        cursor_u64(c);
        record->n_lost = cursor_u64(c);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        record->kind = RECORD_LOST;
        record->n_lost = cursor_u64(c);
        break;
    case PERF_RECORD_THROTTLE:
        record->kind = RECORD_THROTTLE;
        break;
    default:
        break;
    }
}

bool record_decode(struct span raw, bool has_period, struct record *record)
{
    memset(record, 0, sizeof *record);
    struct cursor c = cursor_over(raw.bytes, raw.size);
    uint32_t type = cursor_u32(&c);
    uint16_t misc = cursor_u16(&c);
    cursor_u16(&c);
    if (type == PERF_RECORD_SAMPLE) {
        record->sample.in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
        decode_sample(&c, has_period, record);
        return !c.overrun;
    }

    /* SAMPLE_ID_FIELDS close the record: the running task, the time and the event. */
    size_t body_size = c.left - MIN(c.left, 3 * sizeof(uint64_t));
    struct cursor body = cursor_over(c.at, body_size);
    cursor_take(&c, body_size + sizeof(uint64_t), 1);
    record->time_ns = cursor_u64(&c);
    record->event_id = cursor_u64(&c);
    decode_side_band(&body, type, misc, record);
    return !c.overrun && !body.overrun;
}

bool record_decode_live(struct span raw, struct record *record)
{
    struct cursor c = cursor_over(raw.bytes, raw.size);
    struct live_sample head;
    const uint8_t *head_bytes = cursor_take(&c, 1, sizeof head);
    if (!head_bytes)
        return false;
    memcpy(&head, head_bytes, sizeof head);
    *record = (struct record){
        .time_ns = head.time_ns,
        .kind = head.flags & LIVE_IS_CODE     ? RECORD_CODE
                : head.flags & LIVE_HAS_TRACE ? RECORD_TRACE
                                              : RECORD_SAMPLE,
        .cpu = head.cpu,
        .pid = head.pid,
        .tid = head.tid,
        .event_id = head.event_id,
        .data = {c.at, c.left},
        .sample = {.period = head.period,
                   .program = head.program,
                   .weight = MAX(head.weight, 1),
                   .container_pid = head.container_pid,
                   .n_runs = head.n_runs,
                   .window_log2 = head.window_log2,
                   .in_kernel = head.flags & LIVE_IN_KERNEL,
                   .knows_python = head.flags & LIVE_KNOWS_PYTHON,
                   .python_is_cut = head.flags & LIVE_PYTHON_IS_CUT},
    };
    if (record->kind == RECORD_CODE)
        return true;
    record->trace = take_array(&c, record->kind == RECORD_TRACE, sizeof(struct live_trace));
    record->kernel_chain = take_array(&c, head.n_kernel_frames, sizeof(uint64_t));
    record->python_frames = take_array(&c, head.n_python_frames, sizeof(struct live_python_frame));
    if (head.flags & LIVE_HAS_USER) {
        struct cursor registers = cursor_over(head.registers, sizeof head.registers);
        decode_registers(&registers, head.flags & LIVE_IS_NARROW, record);
    }
    record->data = (struct span){c.at, head.n_runs ? c.left : 0};
    return !c.overrun && head.n_runs <= LIVE_MAX_RUNS;
}

size_t record_stack_ranges(const struct record *record, struct stack_range *ranges)
{
    if (!record->sample.n_runs) {
        ranges[0] = (struct stack_range){record->sample.user.value[REGISTER_SP], record->data.bytes,
                                         record->data.size};
        return 1;
    }
    struct cursor bytes = cursor_over(record->data.bytes, record->data.size);
    struct cursor runs = bytes;
    cursor_take(&bytes, record->sample.n_runs, sizeof(struct live_run));
    size_t n_ranges = 0;
    for (size_t i = 0; i < record->sample.n_runs; i++) {
        struct stack_range range = {.start = cursor_u64(&runs)};
        range.size = cursor_u64(&runs);
        range.bytes = cursor_take(&bytes, range.size, 1);
        if (range.start && range.bytes)
            ranges[n_ranges++] = range;
    }
    return n_ranges;
}
