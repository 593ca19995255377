#include "broker/counting/task_record.h"

#include <errno.h>

#include "base/cursor.h"
#include "broker/perf.h"

bool task_record_decode(struct span raw, struct task_record *record)
{
    *record = (struct task_record){0};
    struct cursor c = cursor_over(raw.bytes, raw.size);
    uint32_t type = cursor_u32(&c);
    uint16_t misc = cursor_u16(&c);
    cursor_u16(&c);
    size_t body_size = c.left - MIN(c.left, sizeof record->time_ns);
    struct cursor body = cursor_over(c.at, body_size);
    cursor_take(&c, body_size, 1);
    record->time_ns = cursor_u64(&c);

    if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) {
        record->kind = type == PERF_RECORD_FORK ? TASK_FORK : TASK_EXIT;
        record->pid = (pid_t)cursor_u32(&body);
        record->parent_pid = (pid_t)cursor_u32(&body);
        record->tid = (pid_t)cursor_u32(&body);
        record->parent_tid = (pid_t)cursor_u32(&body);
    } else if (type == PERF_RECORD_COMM) {
        record->kind = misc & PERF_RECORD_MISC_COMM_EXEC ? TASK_EXEC : TASK_RENAME;
        record->pid = (pid_t)cursor_u32(&body);
        record->tid = (pid_t)cursor_u32(&body);
        g_strlcpy(record->name, cursor_string(&body), sizeof record->name);
    } else if (type == PERF_RECORD_READ) {
        record->kind = TASK_COUNT;
        record->pid = (pid_t)cursor_u32(&body);
        record->tid = (pid_t)cursor_u32(&body);
        record->value.count = cursor_u64(&body);
        record->value.enabled_ns = cursor_u64(&body);
        record->value.running_ns = cursor_u64(&body);
    } else if (type == PERF_RECORD_LOST) {
        record->kind = TASK_LOST;
    }
    return !c.overrun && !body.overrun;
}

struct ring_reader *task_record_ring_new(int cpu, size_t bytes, struct error *err)
{
    struct perf_event_attr attr = perf_dummy_attr();
    int owner = perf_open(&attr, 0, cpu, 0);
    if (owner < 0) {
        perf_failed_to("count", errno, "anything", err);
        return NULL;
    }
    struct ring_reader *ring = ring_reader_new(owner, MAX(bytes, (size_t)getpagesize()), err);
    if (!ring)
        perf_lacks_locked_memory(err);
    return ring;
}

void task_record_take(struct ring_reader *ring, uint64_t until_ns, GArray *records)
{
    for (struct span raw; ring_reader_peek(ring, &raw); ring_reader_pop(ring, raw)) {
        struct task_record record;
        if (!task_record_decode(raw, &record))
            continue;
        if (record.time_ns > until_ns)
            return;
        g_array_append_val(records, record);
    }
}
