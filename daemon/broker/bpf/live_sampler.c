#include "broker/bpf/live_sampler.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "broker/bpf/kernel_layout.h"
#include "broker/bpf/kernel_release.h"
#include "broker/bpf/program.h"

enum {
    /* Those that share a ring share its lock. */
    CPUS_PER_RING = 16,
    /* A ring holds this share of a second of its CPUs, at a generous size for each sample. */
    SLACK_DIVISOR = 8,
    ONE_RING_HZ = 50, /* below it, CPUs seldom meet at a ring */
    ASSUMED_SAMPLE_BYTES = 4096,
    MIN_RING_BYTES = 4 * LIVE_MAX_STACK_BYTES,
    MAX_TOTAL_BYTES = 128 << 20,
};

struct live_sampler {
    struct bpf_object *object;
    struct live_settings settings;
};

struct live_settings live_sampler_settings(unsigned n_cpus, uint64_t hz, uint32_t stack_bytes)
{
    struct live_settings settings = {
        .n_rings =
            hz < ONE_RING_HZ ? 1 : CLAMP(n_cpus / CPUS_PER_RING, MIN(n_cpus, 2), LIVE_MAX_RINGS),
        .ring_bytes = MIN_RING_BYTES,
        .stack_bytes = stack_bytes ? stack_bytes : LIVE_MAX_STACK_BYTES,
    };
    uint64_t wanted = n_cpus * hz * ASSUMED_SAMPLE_BYTES / SLACK_DIVISOR / settings.n_rings;
    while (settings.ring_bytes < wanted &&
           2 * settings.ring_bytes * settings.n_rings <= MAX_TOTAL_BYTES)
        settings.ring_bytes *= 2;
    return settings;
}

static struct bpf_map *ring_map(const struct live_sampler *sampler, uint32_t index)
{
    char name[16];
    snprintf(name, sizeof name, "ring%u", index);
    return bpf_object__find_map_by_name(sampler->object, name);
}

static void apply_settings(const struct live_sampler *sampler, struct bpf_object *object)
{
    bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"), &sampler->settings,
                               sizeof sampler->settings);
}

struct live_sampler *live_sampler_new(struct live_settings settings, const struct mode *mode,
                                      struct error *err)
{
    struct utsname system;
    if (uname(&system) == 0 && kernel_release_can_deadlock(&system)) {
        error_set(err, ERROR_UNSUPPORTED, 0, "upgrade to 6.1.36, 6.3.10, or 6.4 or later",
                  "Linux %s can hang when BPF reads a stack", system.release);
        return NULL;
    }
    OWNED(live_sampler) sampler = g_new0(struct live_sampler, 1);
    sampler->settings = settings;
    sampler->object = program_open(sampler_program, sampler_program_size, err);
    if (!sampler->object ||
        !kernel_layout_read(mode->follows_waits || mode->uses_probes, &sampler->settings, err))
        return NULL;
    /* The spare ones must exist too, since the compiler may name one before it tests for it. */
    for (uint32_t i = 0; i < LIVE_MAX_RINGS; i++)
        bpf_map__set_max_entries(ring_map(sampler, i), i < settings.n_rings
                                                           ? settings.ring_bytes
                                                           : (uint32_t)getpagesize());
    apply_settings(sampler, sampler->object);
    if (!mode->samples_cpu)
        program_leave_out(sampler->object, "sample");
    if (mode->kind != MODE_MEMORY)
        program_leave_out(sampler->object, "fault");
    return program_load(sampler->object, err) ? MOVE(sampler) : NULL;
}

void live_sampler_free(struct live_sampler *sampler)
{
    if (!sampler)
        return;
    bpf_object__close(sampler->object);
    g_free(sampler);
}

struct live_settings live_sampler_settings_of(const struct live_sampler *sampler)
{
    return sampler->settings;
}

int live_sampler_ring_fd(const struct live_sampler *sampler, uint32_t index)
{
    return bpf_map__fd(ring_map(sampler, index));
}

int live_sampler_control_fd(const struct live_sampler *sampler)
{
    return program_map_fd(sampler->object, "control");
}

void live_sampler_share(const struct live_sampler *sampler, struct bpf_object *other)
{
    apply_settings(sampler, other);
    program_share_map(sampler->object, other, "control");
    for (uint32_t i = 0; i < LIVE_MAX_RINGS; i++)
        program_share_map(sampler->object, other, bpf_map__name(ring_map(sampler, i)));
}

bool live_sampler_serve_event(const struct live_sampler *sampler, int event_fd)
{
    int program = program_fd(sampler->object);
    return program < 0 || ioctl(event_fd, PERF_EVENT_IOC_SET_BPF, program) == 0;
}

int live_sampler_serve_timer(const struct live_sampler *sampler, int event_fd, uint32_t series)
{
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = series + 1);
    int link = bpf_link_create(program_fd(sampler->object), event_fd, BPF_PERF_EVENT, &options);
    return MAX(link, -1);
}

bool live_sampler_add_cgroup(const struct live_sampler *sampler, uint64_t id, uint32_t target)
{
    return !bpf_map_update_elem(program_map_fd(sampler->object, "targets"), &id, &target, BPF_ANY);
}

void live_sampler_remove_cgroup(const struct live_sampler *sampler, uint64_t id)
{
    bpf_map_delete_elem(program_map_fd(sampler->object, "targets"), &id);
}
