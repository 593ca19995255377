#include "broker/bpf/kernel_layout.h"

#include <bpf/btf.h>
#include <stddef.h>
#include <string.h>

#include "base/cursor.h"
#include "base/owned.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define AT(field) offsetof(struct live_layout, field)

enum {
    MAX_STEPS = 4096, /* through the members of one structure and of those inside it */
};

static const struct field {
    const char *structure;
    const char *path; /* NULL for the structure's size */
    size_t at;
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
};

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

/* Adds to `offset` that of the member at a dotted path, which may lead through unnamed ones. */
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
            *offset += btf_member_bit_offset(type, i) / 8;
            return true;
        }
    }
    return false;
}

/* Gives the set of the fields that the structure has, of those that are wanted. */
static uint32_t take_fields(struct catalog *c, const struct btf_type *type, uint32_t wanted,
                            struct live_layout *layout)
{
    const char *name = name_at(c, type->name_off);
    uint32_t found = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!(wanted >> i & 1) || strcmp(name, fields[i].structure) != 0)
            continue;
        uint32_t value = fields[i].path ? 0 : type->size;
        c->n_steps = 0;
        if (fields[i].path && !find_member(c, type, fields[i].path, &value))
            continue;
        memcpy((char *)layout + fields[i].at, &value, sizeof value);
        found |= 1U << i;
    }
    return found;
}

static struct cursor section(const uint8_t *btf, size_t size, uint64_t start, uint32_t length)
{
    return start + length <= size ? cursor_over(btf + start, length) : cursor_over(btf, 0);
}

bool kernel_layout_parse(const uint8_t *btf, size_t size, struct live_layout *layout,
                         struct error *err)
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
    uint32_t wanted = (1U << COUNT_OF(fields)) - 1;
    const struct btf_type *type;
    for (uint32_t id = 1; wanted && (type = type_of(&c, id)); id++)
        if (btf_is_struct(type))
            wanted &= ~take_fields(&c, type, wanted, layout);
    if (!wanted)
        return true;
    const struct field *missing = &fields[__builtin_ctz(wanted)];
    return error_set(err, ERROR_UNSUPPORTED, 0, "a newer pcd may know this kernel",
                     "the kernel's BTF lacks %s of struct %s",
                     missing->path ? missing->path : "the size", missing->structure);
}

bool kernel_layout_read(struct live_layout *layout, struct error *err)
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
    return kernel_layout_parse((const uint8_t *)bytes, size, layout, err);
}
