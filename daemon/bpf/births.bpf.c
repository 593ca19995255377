/* births.bpf.c: tells the broker when the cgroup of a container that it awaits is made, which is
 * well before that container's program starts. */
#include "ipc/cgroup_birth.h"
#include "kernel.h"

enum {
    MAX_AWAITED = 16384,
    RING_BYTES = 64 << 10,
    SCOPE_SUFFIX_BYTES = sizeof ".scope" - 1,
};

char licence[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_AWAITED);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, char[BIRTH_ID_BYTES]);
    __type(value, __u8);
} awaited SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
} births SEC(".maps");

static inline bool has_awaited_id(struct cgroup_birth *birth, const char *path, long end)
{
    return end >= BIRTH_ID_BYTES &&
           !bpf_probe_read_kernel(birth->id, sizeof birth->id, path + end - BIRTH_ID_BYTES) &&
           bpf_map_lookup_elem(&awaited, birth->id);
}

/* Engines name a container's cgroup ID, PREFIX-ID or PREFIX-ID.scope. */
SEC("raw_tp/cgroup_mkdir")
int announce(struct bpf_raw_tracepoint_args *context)
{
    const char *path = (const char *)context->args[1];
    struct cgroup_birth birth = {0};
    long length = bpf_probe_read_kernel_str(birth.path, sizeof birth.path, path) - 1;
    if (has_awaited_id(&birth, path, length) ||
        has_awaited_id(&birth, path, length - SCOPE_SUFFIX_BYTES))
        bpf_ringbuf_output(&births, &birth, sizeof birth, BPF_RB_FORCE_WAKEUP);
    return 0;
}
