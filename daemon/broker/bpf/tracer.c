#include "broker/bpf/tracer.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/clock.h"
#include "broker/bpf/program.h"

struct tracer {
    const struct live_sampler *sampler;
    struct bpf_object *looker; /* it owns the maps */
    struct bpf_object *scheduler;
    GPtrArray *hooks; /* of struct bpf_link */
    struct bpf_link *admit;
    struct bpf_link *look;
    GArray *numbers; /* the members that are no cgroups, and so may come to mean other tasks */
    bool is_stopped;
};

static void unhook(void *link)
{
    bpf_link__destroy(link);
}

static struct bpf_link *attach(const struct bpf_program *program, struct error *err)
{
    struct bpf_link *link = bpf_program__attach(program);
    if (!link)
        error_set(err, ERROR_UNSUPPORTED, errno, "it needs Linux 6.1, with CONFIG_BPF_EVENTS",
                  "the kernel would not run pcd's program `%s`", bpf_program__name(program));
    return link;
}

static bool load_looker(struct tracer *tracer, const struct mode *mode, struct error *err)
{
    struct bpf_object *object = program_open(looker_program, looker_program_size, err);
    if (!(tracer->looker = object))
        return false;
    live_sampler_share(tracer->sampler, object);
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "cpus"),
                             (uint32_t)MAX(libbpf_num_possible_cpus(), 1));
    if (!mode->follows_waits)
        program_leave_out(object, "look");
    return program_load(object, err) &&
           (tracer->admit = attach(bpf_object__find_program_by_name(object, "admit"), err)) &&
           (!mode->follows_waits ||
            (tracer->look = attach(bpf_object__find_program_by_name(object, "look"), err)));
}

static bool hook_scheduler(struct tracer *tracer, const struct mode *mode, struct error *err)
{
    struct bpf_object *object = program_open(scheduler_program, scheduler_program_size, err);
    if (!(tracer->scheduler = object))
        return false;
    tracer_share(tracer, object);
    if (mode->kind != MODE_LOCKS)
        program_leave_out(object, "released");
    if (!program_load(object, err))
        return false;
    for (struct bpf_program *program = NULL;
         (program = bpf_object__next_program(object, program));) {
        struct bpf_link *link = bpf_program__autoload(program) ? attach(program, err) : NULL;
        if (link)
            g_ptr_array_add(tracer->hooks, link);
        else if (bpf_program__autoload(program))
            return false;
    }
    return true;
}

struct tracer *tracer_new(const struct live_sampler *sampler, const struct mode *mode,
                          struct error *err)
{
    OWNED(tracer) tracer = g_new0(struct tracer, 1);
    tracer->sampler = sampler;
    tracer->hooks = g_ptr_array_new_with_free_func(unhook);
    tracer->numbers = g_array_new(false, false, sizeof(uint64_t));
    bool ok = load_looker(tracer, mode, err) &&
              (!mode->follows_waits || hook_scheduler(tracer, mode, err));
    return ok ? MOVE(tracer) : NULL;
}

void tracer_free(struct tracer *tracer)
{
    if (!tracer)
        return;
    g_ptr_array_unref(tracer->hooks);
    bpf_link__destroy(tracer->admit);
    bpf_link__destroy(tracer->look);
    bpf_object__close(tracer->scheduler);
    bpf_object__close(tracer->looker);
    g_array_unref(tracer->numbers);
    g_free(tracer);
}

void tracer_share(const struct tracer *tracer, struct bpf_object *other)
{
    static const char *const maps[] = {"members", "threads", "constants", "cpus"};
    live_sampler_share(tracer->sampler, other);
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        program_share_map(tracer->looker, other, maps[i]);
}

static void add_member(struct tracer *tracer, uint64_t key, uint32_t id, enum live_heirs heirs)
{
    bpf_map_update_elem(program_map_fd(tracer->looker, "members"), &key,
                        &(struct live_member){id, heirs}, BPF_ANY);
    if (heirs != LIVE_HEIRS_BY_CGROUP)
        g_array_append_val(tracer->numbers, key);
}

/* Enters the members' threads in the table. From there on the hooks follow their heirs. */
static void admit(struct tracer *tracer)
{
    OWNED_FD fd = bpf_iter_create(bpf_link__fd(tracer->admit));
    for (char none; fd >= 0 && read(fd, &none, 1) < 0 && (errno == EAGAIN || errno == EINTR);)
        continue;
    for (guint i = 0; i < tracer->numbers->len; i++)
        bpf_map_delete_elem(program_map_fd(tracer->looker, "members"),
                            &g_array_index(tracer->numbers, uint64_t, i));
    g_array_set_size(tracer->numbers, 0);
}

static uint64_t cgroup_id_of(const struct target *target)
{
    return target_is_cgroup(target) ? cgroup_v2_id(target->cgroup) : 0;
}

static void add_by_numbers(struct tracer *tracer, const struct target *target, uint32_t id)
{
    bool with_children = target_is_cgroup(target) || target->with_children;
    g_autoptr(GArray) pids = target_processes(target);
    for (guint i = 0; i < pids->len; i++)
        add_member(tracer, LIVE_MEMBER_PID | (uint32_t)g_array_index(pids, pid_t, i), id,
                   with_children ? LIVE_HEIRS_ALL : LIVE_HEIRS_THREADS);
}

void tracer_add(struct tracer *tracer, const struct target *target, uint32_t id)
{
    if (cgroup_id_of(target))
        add_member(tracer, cgroup_id_of(target), id, LIVE_HEIRS_BY_CGROUP);
    else if (target->kind == PCD__TARGET__KIND__THREAD)
        add_member(tracer, LIVE_MEMBER_TID | (uint32_t)target->task, id, LIVE_HEIRS_NONE);
    else
        add_by_numbers(tracer, target, id);
    admit(tracer);
}

void tracer_keep_up(struct tracer *tracer, const struct target *target, uint32_t id)
{
    if (target_is_cgroup(target) && !cgroup_id_of(target))
        tracer_add(tracer, target, id);
}

void tracer_remove(struct tracer *tracer, const struct target *target)
{
    /* Or a look that is under way would close the threads' accounts after the recording's end. */
    if (!tracer->is_stopped)
        bpf_map_delete_elem(program_map_fd(tracer->looker, "members"),
                            &(uint64_t){cgroup_id_of(target)});
}

int tracer_open_look(struct tracer *tracer)
{
    int fd = bpf_iter_create(bpf_link__fd(tracer->look));
    return MAX(fd, -1);
}

uint64_t tracer_stop(struct tracer *tracer)
{
    /* Unhooking can take long, and a wait that ended meanwhile would be dropped as too late. */
    if (tracer->scheduler)
        bpf_map_update_elem(program_map_fd(tracer->scheduler, "stopped"), &(uint32_t){0},
                            &(uint32_t){1}, BPF_ANY);
    uint64_t now_ns = clock_now_ns();
    g_ptr_array_set_size(tracer->hooks, 0);
    tracer->is_stopped = true;
    return now_ns;
}
