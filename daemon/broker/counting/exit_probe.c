#include "broker/counting/exit_probe.h"

#include <sys/ioctl.h>
#include <sys/wait.h>

#include "broker/counting/task_record.h"
#include "broker/perf.h"

bool exit_probe_succeeds(int cpu)
{
    OWNED(ring_reader) ring = task_record_ring_new(cpu, 0, &(struct error){0});
    struct perf_event_attr attr = perf_dummy_attr();
    attr.disabled = 0;
    attr.inherit = attr.inherit_stat = 1;
    OWNED_FD event = perf_open(&attr, 0, cpu, 0);
    if (!ring || ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, ring_reader_fd(ring)) < 0)
        return false;
    pid_t child = fork();
    if (!child)
        _exit(0);
    return child > 0 && waitpid(child, NULL, 0) == child &&
           ring_reader_peek(ring, &(struct span){0});
}
