#include "worker/modes/parties.h"

#include <arpa/inet.h>

enum {
    MAX_PEERS = 65536,
    MAX_NEIGHBOURS = 1024,
};

struct parties {
    struct desk *desk;
    GHashTable *peers;
    GHashTable *neighbours; /* by cgroup */
};

struct parties *parties_new(struct desk *desk)
{
    struct parties parties = {desk, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                              g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return g_memdup2(&parties, sizeof parties);
}

void parties_free(struct parties *parties)
{
    if (!parties)
        return;
    g_hash_table_unref(parties->peers);
    g_hash_table_unref(parties->neighbours);
    g_free(parties);
}

const char *parties_of_occupant(struct parties *parties, const struct sign *times)
{
    const struct live_occupant *occupant = &times->trace.occupant;
    if (!occupant->until_ns)
        return NULL;
    if (occupant->target == times->thread->process->target)
        return "[its own threads]";
    if (!occupant->cgroup)
        return "[an idle CPU waking up]";
    void *key = GSIZE_TO_POINTER(occupant->cgroup);
    char *name = g_hash_table_lookup(parties->neighbours, key);
    if (name || g_hash_table_size(parties->neighbours) == MAX_NEIGHBOURS)
        return name;
    Ipc__Query query = IPC__QUERY__INIT;
    query.kind = IPC__QUERY__KIND__NEIGHBOUR;
    query.cgroup = occupant->cgroup;
    struct error gone;
    OWNED_FD none = -1;
    OWNED_MESSAGE(Ipc__Answer) answer =
        broker_link_ask(parties->desk->broker, &query, &none, &gone);
    if (!answer)
        return NULL;
    name = g_strndup((const char *)answer->process_name.data, answer->process_name.len);
    g_hash_table_insert(parties->neighbours, key, name);
    return name;
}

static char *describe_unix_peer(const struct live_peer *peer)
{
    const char *path = (const char *)peer->bytes;
    bool is_abstract = !*path;
    if (is_abstract && !path[1])
        return g_strdup("a Unix socket with no name");
    return g_strdup_printf("%sunix:%s%.*s", peer->is_listening ? "clients of " : "",
                           is_abstract ? "@" : "", LIVE_PEER_BYTES - is_abstract,
                           path + is_abstract);
}

static char *describe_peer(const struct live_peer *peer)
{
    if (peer->family == AF_UNIX)
        return describe_unix_peer(peer);
    if (peer->family != AF_INET && peer->family != AF_INET6)
        return NULL;
    if (peer->is_listening)
        return g_strdup_printf("clients of port %u", peer->port);
    char address[INET6_ADDRSTRLEN];
    inet_ntop(peer->family, peer->bytes, address, sizeof address);
    return g_strdup_printf(peer->family == AF_INET ? "%s:%u" : "[%s]:%u", address, peer->port);
}

static const char *peer_of(struct parties *parties, const struct live_peer *peer)
{
    g_autofree char *text = describe_peer(peer);
    char *known = text ? g_hash_table_lookup(parties->peers, text) : NULL;
    if (!text || known || g_hash_table_size(parties->peers) == MAX_PEERS)
        return known;
    g_hash_table_add(parties->peers, text);
    return MOVE(text);
}

struct entry parties_describe_wait(struct parties *parties, const struct sign *waiting)
{
    const struct live_trace *trace = &waiting->trace;
    OWNED(glimpse) glimpse = desk_walk(parties->desk, waiting);
    struct sample_detail detail = {
        .state = desk_state(trace->state),
        .holder = trace->holder_tid,
        .address = trace->address,
        .party = peer_of(parties, &trace->peer),
        .symbol = address_space_find_variable(waiting->thread->process->space, trace->address),
    };
    /* To poll one connection is to read it with a time limit. */
    if (trace->state == LIVE_POLL && detail.party && !trace->peer.is_listening)
        detail.state = PCD__STATE__STATE_NETWORK;
    return entry_copy(&(struct entry){.glimpse = glimpse, .detail = detail});
}
