#include "broker/bpf/kernel_layout.h"

#include <bpf/btf.h>
#include <stddef.h>
#include <string.h>

#include "base/cursor.h"
#include "base/owned.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define AT(field) offsetof(struct live_settings, layout.field), FOR_SAMPLING
#define TRACE_AT(field, need) offsetof(struct live_settings, trace.layout.field), need

enum {
    MAX_STEPS = 4096, /* through the members of one structure and of those inside it */
};

enum need {
    FOR_SAMPLING,
    FOR_TRACING,
    IF_THERE, /* for tracing, in some kernels and configurations */
};

static const struct field {
    const char *structure;
    const char *path; /* NULL for the structure's size */
    size_t at;
    enum need need;
} fields[] = {
    {"bpf_perf_event_data_kern", "event", AT(context_event)},
    {"perf_event", "parent", AT(event_parent)},
    {"perf_event", "ns", AT(event_namespace)},
    {"perf_event", "id", AT(event_id)},
    {"pid_namespace", "level", AT(namespace_level)},
    {"pid", "level", AT(pid_level)},
    {"pid", "numbers", AT(pid_numbers)},
    {"upid", NULL, AT(number_bytes)},
    {"upid", "nr", AT(number_value)},
    {"upid", "ns", AT(number_namespace)},
    {"mm_struct", "end_code", AT(mm_end_code)},
    {"mm_struct", "start_stack", AT(mm_start_stack)},
    {"task_struct", "mm", AT(task_mm)},
    {"task_struct", "group_leader", AT(task_leader)},
    {"task_struct", "thread_pid", AT(task_pid)},
    {"task_struct", "sas_ss_sp", AT(task_signal_stack)},
    {"task_struct", "sas_ss_size", AT(task_signal_stack_bytes)},
#ifdef __aarch64__
    {"task_struct", "thread.uw.tp_value", AT(task_thread_pointer)},
#else
    {"task_struct", "thread.fsbase", AT(task_thread_pointer)},
    {"task_struct", "thread.tls_array", AT(task_segments)},
#endif
    {"task_struct", "__state", TRACE_AT(task_state, FOR_TRACING)},
    {"task_struct", "on_cpu", TRACE_AT(task_on_cpu, FOR_TRACING)},
    {"task_struct", "thread_info.cpu", TRACE_AT(task_cpu, FOR_TRACING)},
    {"task_struct", "nvcsw", TRACE_AT(task_waits, FOR_TRACING)},
    {"task_struct", "nivcsw", TRACE_AT(task_preemptions, FOR_TRACING)},
    {"task_struct", "in_iowait", TRACE_AT(task_in_iowait_bit, FOR_TRACING)},
    {"task_struct", "cgroups", TRACE_AT(task_cgroups, FOR_TRACING)},
    {"task_struct", "files", TRACE_AT(task_files, FOR_TRACING)},
    {"task_struct", "se.cfs_rq", TRACE_AT(task_queue, IF_THERE)},
    {"task_struct", "throttled", TRACE_AT(task_throttled, IF_THERE)},
    {"css_set", "dfl_cgrp", TRACE_AT(cgroups_unified, FOR_TRACING)},
    {"cgroup", "self.parent", TRACE_AT(cgroup_parent, FOR_TRACING)},
    {"cgroup", "kn", TRACE_AT(cgroup_node, FOR_TRACING)},
    {"kernfs_node", "id", TRACE_AT(node_id, FOR_TRACING)},
    {"files_struct", "fdt", TRACE_AT(files_table, FOR_TRACING)},
    {"fdtable", "max_fds", TRACE_AT(table_size, FOR_TRACING)},
    {"fdtable", "fd", TRACE_AT(table_files, FOR_TRACING)},
    {"file", "f_inode", TRACE_AT(file_inode, FOR_TRACING)},
    {"file", "private_data", TRACE_AT(file_private, FOR_TRACING)},
    {"inode", "i_mode", TRACE_AT(inode_mode, FOR_TRACING)},
    {"socket", "sk", TRACE_AT(socket_sock, FOR_TRACING)},
    {"sock_common", "skc_family", TRACE_AT(sock_family, FOR_TRACING)},
    {"sock_common", "skc_state", TRACE_AT(sock_state, FOR_TRACING)},
    {"sock_common", "skc_num", TRACE_AT(sock_port, FOR_TRACING)},
    {"sock_common", "skc_dport", TRACE_AT(sock_peer_port, FOR_TRACING)},
    {"sock_common", "skc_daddr", TRACE_AT(sock_peer, FOR_TRACING)},
    {"sock_common", "skc_v6_daddr", TRACE_AT(sock_peer6, IF_THERE)},
    {"unix_sock", "peer", TRACE_AT(unix_peer, IF_THERE)},
    {"unix_sock", "addr", TRACE_AT(unix_address, IF_THERE)},
    {"unix_address", "len", TRACE_AT(address_bytes, IF_THERE)},
    {"unix_address", "name", TRACE_AT(address_name, IF_THERE)},
    {"cfs_rq", "rq", TRACE_AT(queue_cpu, IF_THERE)},
    {"cfs_rq", "throttle_count", TRACE_AT(queue_throttles, IF_THERE)},
    {"cfs_rq", "throttled_clock_self", TRACE_AT(queue_stopped_at, IF_THERE)},
    {"cfs_rq", "throttled_clock_self_time", TRACE_AT(queue_stopped_for, IF_THERE)},
    {"cfs_rq", "throttled_clock_pelt", TRACE_AT(queue_pelt_stopped_at, IF_THERE)},
    {"cfs_rq", "throttled_clock_pelt_time", TRACE_AT(queue_pelt_stopped_for, IF_THERE)},
    {"rq", "clock", TRACE_AT(cpu_clock, FOR_TRACING)},
    {"rq", "clock_pelt", TRACE_AT(cpu_pelt_clock, IF_THERE)},
    {"rq", "lost_idle_time", TRACE_AT(cpu_pelt_lost, IF_THERE)},
};

G_STATIC_ASSERT(COUNT_OF(fields) <= 64);

struct catalog {
    GPtrArray *types; /* by ID, as far as they have been read */
    struct cursor unread;
    const char *names; /* the last byte is a NUL */
    size_t names_bytes;
    unsigned n_steps;
};

/* What follows a type of each kind: so many words, and so many for each of its members. */
static const struct {
    uint8_t once;
    uint8_t each;
} trailers[NR_BTF_KINDS] = {
    [BTF_KIND_INT] = {1, 0},    [BTF_KIND_ARRAY] = {3, 0},   [BTF_KIND_STRUCT] = {0, 3},
    [BTF_KIND_UNION] = {0, 3},  [BTF_KIND_ENUM] = {0, 2},    [BTF_KIND_FUNC_PROTO] = {0, 2},
    [BTF_KIND_VAR] = {1, 0},    [BTF_KIND_DATASEC] = {0, 3}, [BTF_KIND_DECL_TAG] = {1, 0},
    [BTF_KIND_ENUM64] = {0, 3},
};

/* Reads on only as far as it must, since the kernel's central types come early. */
static const struct btf_type *type_of(struct catalog *c, uint32_t id)
{
    while (id >= c->types->len) {
        const struct btf_type *type = (const void *)cursor_take(&c->unread, 1, sizeof *type);
        if (!type || btf_kind(type) >= COUNT_OF(trailers))
            return NULL;
        size_t n_words =
            trailers[btf_kind(type)].once + trailers[btf_kind(type)].each * (size_t)btf_vlen(type);
        cursor_take(&c->unread, n_words, sizeof(uint32_t));
        if (c->unread.overrun)
            return NULL;
        g_ptr_array_add(c->types, (void *)type);
    }
    return c->types->pdata[id];
}

static const char *name_at(const struct catalog *c, uint32_t offset)
{
    return offset < c->names_bytes ? c->names + offset : "?";
}

/* Adds to `offset`, in bits, that of the member at a dotted path, which may lead through unnamed
 * ones. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool find_member(struct catalog *c, const struct btf_type *type, const char *path,
                        uint32_t *offset)
{
    size_t length = strcspn(path, ".");
    for (unsigned i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
        if (++c->n_steps > MAX_STEPS)
            return false;
        const struct btf_member *member = &btf_members(type)[i];
        const char *name = name_at(c, member->name_off);
        if (*name && (strncmp(name, path, length) != 0 || name[length]))
            continue;
        if ((*name && !path[length]) ||
            find_member(c, type_of(c, member->type), *name ? path + length + 1 : path, offset)) {
            *offset += btf_member_bit_offset(type, i);
            return true;
        }
    }
    return false;
}

/* Gives the set of the fields that the structure settles, of those that are wanted. */
static uint64_t take_fields(struct catalog *c, const struct btf_type *type, uint64_t wanted,
                            struct live_settings *settings)
{
    const char *name = name_at(c, type->name_off);
    uint64_t found = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!(wanted >> i & 1) || strcmp(name, fields[i].structure) != 0)
            continue;
        uint32_t bits = fields[i].path ? 0 : 8 * type->size;
        c->n_steps = 0;
        if (fields[i].path && !find_member(c, type, fields[i].path, &bits) &&
            fields[i].need != IF_THERE)
            continue;
        bool is_bit =
            fields[i].at == offsetof(struct live_settings, trace.layout.task_in_iowait_bit);
        memcpy((char *)settings + fields[i].at, &(uint32_t){is_bit ? bits : bits / 8}, sizeof bits);
        found |= UINT64_C(1) << i;
    }
    return found;
}

static uint64_t fields_up_to(enum need need)
{
    uint64_t set = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        set |= (uint64_t)(fields[i].need <= need) << i;
    return set;
}

static struct cursor section(const uint8_t *btf, size_t size, uint64_t start, uint32_t length)
{
    return start + length <= size ? cursor_over(btf + start, length) : cursor_over(btf, 0);
}

bool kernel_layout_parse(const uint8_t *btf, size_t size, bool traces,
                         struct live_settings *settings, struct error *err)
{
    struct btf_header head = {0};
    if (size >= sizeof head)
        memcpy(&head, btf, sizeof head);
    uint64_t start = head.hdr_len;
    struct cursor names = section(btf, size, start + head.str_off, head.str_len);
    if (head.magic != BTF_MAGIC || !names.left || names.at[names.left - 1] ||
        ((uintptr_t)btf + start + head.type_off) % sizeof(uint32_t))
        return error_set(err, ERROR_MALFORMED, 0, NULL, "the kernel's BTF is damaged");

    g_autoptr(GPtrArray) types = g_ptr_array_new();
    g_ptr_array_add(types, NULL); /* void */
    struct catalog c = {types, section(btf, size, start + head.type_off, head.type_len),
                        (const char *)names.at, names.left, 0};
    uint64_t wanted = fields_up_to(traces ? IF_THERE : FOR_SAMPLING);
    const struct btf_type *type;
    for (uint32_t id = 1; wanted && (type = type_of(&c, id)); id++)
        if (btf_is_struct(type))
            wanted &= ~take_fields(&c, type, wanted, settings);
    wanted &= fields_up_to(FOR_TRACING);
    if (!wanted)
        return true;
    const struct field *missing = &fields[__builtin_ctzll(wanted)];
    return error_set(err, ERROR_UNSUPPORTED, 0, "a newer pcd may know this kernel",
                     "the kernel's BTF lacks %s of struct %s",
                     missing->path ? missing->path : "the size", missing->structure);
}

bool kernel_layout_read(bool traces, struct live_settings *settings, struct error *err)
{
    /* Before Linux 6.16 it cannot be mapped. */
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(BTF_PATH, false, NULL);
    g_autofree char *copy = NULL;
    size_t size = mapped ? g_mapped_file_get_length(mapped) : 0;
    if (!mapped && !g_file_get_contents(BTF_PATH, &copy, &size, NULL))
        return error_set(err, ERROR_UNSUPPORTED, 0,
                         "use a kernel built with CONFIG_DEBUG_INFO_BTF, with /sys mounted",
                         "pcd finds no BTF in /sys/kernel/btf");
    const char *bytes = mapped ? g_mapped_file_get_contents(mapped) : copy;
    return kernel_layout_parse((const uint8_t *)bytes, size, traces, settings, err);
}
