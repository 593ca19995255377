#include "worker/namer_link.h"

#include <fcntl.h>

#include "ipc/bounds.h"

#define PATIENCE_S 5.0
#define KERNEL_PATIENCE_S 15.0 /* its list is long, and never hostile */

enum {
    FORGET_AT_ONCE = 4096
};

/* The sites of one module that await names, and the pieces of its code that are wanted. */
struct backlog {
    struct module *module; /* referenced */
    GPtrArray *sites;
    GPtrArray *pieces; /* of Ipc__Piece */
};

struct namer_link {
    struct ev_loop *loop;
    struct broker_link *broker;
    struct namer_callbacks callbacks;
    namer_code_fn *on_code;
    void *code_context;
    int channel;
    unsigned n_namers;
    GQueue backlogs;
    GHashTable *backlog_of;    /* by module */
    GHashTable *hopeless;      /* the IDs of modules that had a problem */
    GHashTable *without_dwarf; /* the IDs of those whose DWARF a namer did not survive */
    bool had_changed;          /* the file, when the request in flight was sent */
    bool awaits_code;          /* what is in flight are pieces, not sites */
    size_t n_in_flight;        /* the first so many sites of the first backlog */
    GArray *forgotten;
    ev_io replies;
    ev_timer patience;
};

static void free_backlog(void *element)
{
    struct backlog *backlog = element;
    g_ptr_array_unref(backlog->sites);
    g_ptr_array_unref(backlog->pieces);
    module_unref(backlog->module);
    g_free(backlog);
}

static void hang_up(struct namer_link *link)
{
    ev_io_stop(link->loop, &link->replies);
    fd_close(&link->channel);
}

static bool connect_namer(struct namer_link *link, struct error *err)
{
    Ipc__Query query = IPC__QUERY__INIT;
    query.kind = IPC__QUERY__KIND__NAMER;
    link->channel = broker_link_open(link->broker, &query, err);
    if (link->channel < 0)
        return false;
    link->n_namers++;
    fcntl(link->channel, F_SETFL, O_NONBLOCK);
    ev_io_set(&link->replies, link->channel, EV_READ);
    ev_io_start(link->loop, &link->replies);
    return true;
}

static void end_round(struct namer_link *link)
{
    const struct backlog *backlog = g_queue_peek_head(&link->backlogs);
    if (!backlog->sites->len && !backlog->pieces->len) {
        g_hash_table_remove(link->backlog_of, backlog->module);
        free_backlog(g_queue_pop_head(&link->backlogs));
    }
    link->n_in_flight = 0;
    ev_timer_stop(link->loop, &link->patience);
}

/* Answers the first `count` sites of the first backlog, from `reply` unless that is NULL. */
static void answer(struct namer_link *link, size_t count, const Ipc__NameReply *reply)
{
    struct backlog *backlog = g_queue_peek_head(&link->backlogs);
    for (size_t i = 0; i < count; i++) {
        struct site *site = backlog->sites->pdata[i];
        site->naming = SITE_ANSWERED;
        site->name = reply ? site_name_new(reply->namings[i]) : NULL;
        link->callbacks.on_answer(link->callbacks.context, site);
    }
    g_ptr_array_remove_range(backlog->sites, 0, (guint)count);
    end_round(link);
}

static void hand_over_code(struct namer_link *link, const Ipc__NameReply *reply)
{
    struct backlog *backlog = g_queue_peek_head(&link->backlogs);
    for (size_t i = 0; link->on_code && i < reply->n_code; i++) {
        const Ipc__Piece *piece = backlog->pieces->pdata[i];
        const Ipc__PieceCode *code = reply->code[i];
        if (code->data.len && code->data.len <= piece->size &&
            code->n_callee_address == code->n_callee_name)
            link->on_code(link->code_context, backlog->module, piece->offset, code);
    }
    g_ptr_array_remove_range(backlog->pieces, 0, (guint)reply->n_code);
    end_round(link);
}

static void give_up_on_first(struct namer_link *link, const char *problem)
{
    const struct backlog *backlog = g_queue_peek_head(&link->backlogs);
    if (g_hash_table_add(link->hopeless, GUINT_TO_POINTER(backlog->module->id)))
        link->callbacks.on_problem(link->callbacks.context, backlog->module, problem);
    g_ptr_array_set_size(backlog->pieces, 0);
    answer(link, backlog->sites->len, NULL);
}

/* The namer has died or hung on the first backlog. DWARF is the likeliest cause. */
static void blame_first(struct namer_link *link, const char *problem)
{
    const struct module *module = ((struct backlog *)g_queue_peek_head(&link->backlogs))->module;
    if (!module->debug.has_dwarf ||
        !g_hash_table_add(link->without_dwarf, GUINT_TO_POINTER(module->id))) {
        give_up_on_first(link, problem);
        return;
    }
    g_autofree char *flaw = g_strdup_printf("its DWARF was given up: %s", problem);
    link->callbacks.on_flaw(link->callbacks.context, module, flaw);
    link->n_in_flight = 0;
    ev_timer_stop(link->loop, &link->patience);
}

/* A namer reads most of a file at its first request, and no more once told that it has changed. */
static void accept_reply(struct namer_link *link, const Ipc__NameReply *reply)
{
    struct module *module = ((struct backlog *)g_queue_peek_head(&link->backlogs))->module;
    bool is_first = module->namer != link->n_namers;
    if (link->had_changed ? is_first : module_has_changed(module)) {
        give_up_on_first(link, FILE_OVERWRITTEN);
        return;
    }
    module->namer = link->n_namers;
    const char *flaw = module->debug.problem ? module->debug.problem : reply->problem;
    if (*flaw)
        link->callbacks.on_flaw(link->callbacks.context, module, flaw);
    if (link->awaits_code)
        hand_over_code(link, reply);
    else
        answer(link, reply->n_namings, reply);
}

/* Gives how many descriptors go with the request. */
static size_t describe_file(struct namer_link *link, const struct module *module,
                            Ipc__NameRequest *request, int *fds)
{
    size_t n_fds = 0;
    fds[n_fds++] = module->fd;
    if (module->debug.debug_fd >= 0)
        fds[n_fds++] = module->debug.debug_fd;
    if (module->debug.alt_fd >= 0)
        fds[n_fds++] = module->debug.alt_fd;
    request->file = module->id;
    request->kernel = module->kind == PCD__MODULE__KIND__KERNEL;
    request->has_debug_file = module->debug.debug_fd >= 0;
    request->without_dwarf =
        g_hash_table_contains(link->without_dwarf, GUINT_TO_POINTER(module->id));
    request->has_changed = link->had_changed = module_has_changed(module);
    return n_fds;
}

static bool send_request(struct namer_link *link, const struct backlog *backlog, struct error *err)
{
    uint64_t offsets[LIMIT_NAMES_AT_ONCE];
    int fds[CHANNEL_MAX_FDS];
    size_t n_fds = 0;
    Ipc__NameRequest request = IPC__NAME_REQUEST__INIT;
    request.forget = (uint32_t *)link->forgotten->data;
    request.n_forget = MIN(link->forgotten->len, FORGET_AT_ONCE);
    if (backlog) {
        n_fds = describe_file(link, backlog->module, &request, fds);
        request.offsets = offsets;
        request.n_offsets = MIN(backlog->sites->len, COUNT_OF(offsets));
        for (size_t i = 0; i < request.n_offsets; i++)
            offsets[i] = ((const struct site *)backlog->sites->pdata[i])->offset;
        request.with_pieces = link->on_code != NULL;
        request.pieces = (Ipc__Piece **)backlog->pieces->pdata;
        request.n_pieces = request.n_offsets ? 0 : MIN(backlog->pieces->len, LIMIT_NAMES_AT_ONCE);
    }
    if (!channel_send(link->channel, &request.base, fds, n_fds, err)) {
        hang_up(link);
        return false;
    }
    g_array_remove_range(link->forgotten, 0, (guint)request.n_forget);
    link->awaits_code = request.n_pieces;
    link->n_in_flight = request.n_offsets + request.n_pieces;
    link->patience.repeat = request.kernel ? KERNEL_PATIENCE_S : PATIENCE_S;
    return true;
}

void namer_link_send(struct namer_link *link)
{
    struct error err;
    for (const struct backlog *next;
         !link->n_in_flight && (next = g_queue_peek_head(&link->backlogs));) {
        if (g_hash_table_contains(link->hopeless, GUINT_TO_POINTER(next->module->id)))
            give_up_on_first(link, "");
        else if (!(link->channel >= 0 && send_request(link, next, &err)) &&
                 !(connect_namer(link, &err) && send_request(link, next, &err)))
            give_up_on_first(link, err.cause);
    }
    if (link->n_in_flight && !ev_is_active(&link->patience)) {
        ev_now_update(link->loop);
        ev_timer_again(link->loop, &link->patience);
    }
    if (!link->n_in_flight && link->forgotten->len && link->channel >= 0)
        send_request(link, NULL, &err);
}

static void carry_on(struct namer_link *link)
{
    namer_link_send(link);
    link->callbacks.on_progress(link->callbacks.context);
}

static void take_reply(struct namer_link *link, int timeout_ms)
{
    struct error err;
    OWNED_MESSAGE(Ipc__NameReply) reply =
        channel_receive(link->channel, &ipc__name_reply__descriptor, NULL, 0, timeout_ms, &err);
    size_t asked = link->n_in_flight;
    size_t n_answers = !reply ? 0 : link->awaits_code ? reply->n_code : reply->n_namings;
    if (n_answers && n_answers <= asked) {
        accept_reply(link, reply);
    } else if (asked && reply && *reply->problem) {
        give_up_on_first(link, reply->problem);
    } else {
        hang_up(link);
        if (asked)
            blame_first(link, "reading it crashed pcd's namer");
    }
}

static void on_reply(G_GNUC_UNUSED struct ev_loop *loop, ev_io *watcher, G_GNUC_UNUSED int events)
{
    take_reply(watcher->data, 0);
    carry_on(watcher->data);
}

Ipc__NameReply *namer_link_seek(struct namer_link *link, const struct module *module,
                                Ipc__NameRequest *request, struct error *err)
{
    const int timeout_ms = (int)(1000 * KERNEL_PATIENCE_S);
    if (link->n_in_flight)
        take_reply(link, timeout_ms);
    ev_clear_pending(link->loop, &link->replies);
    int fds[CHANNEL_MAX_FDS];
    size_t n_fds = describe_file(link, module, request, fds);
    Ipc__NameReply *reply =
        (link->channel >= 0 || connect_namer(link, err)) &&
                channel_send(link->channel, &request->base, fds, n_fds, err)
            ? channel_receive(link->channel, &ipc__name_reply__descriptor, NULL, 0, timeout_ms, err)
            : NULL;
    if (!reply)
        hang_up(link);
    return reply;
}

static void on_patience_lost(G_GNUC_UNUSED struct ev_loop *loop, ev_timer *watcher,
                             G_GNUC_UNUSED int events)
{
    struct namer_link *link = watcher->data;
    struct error ignored;
    hang_up(link);
    connect_namer(link, &ignored); /* now, since that is what kills the old one */
    blame_first(link, "reading it took too long");
    carry_on(link);
}

struct namer_link *namer_link_new(struct ev_loop *loop, struct broker_link *broker,
                                  struct namer_callbacks callbacks)
{
    struct namer_link *link = g_new0(struct namer_link, 1);
    link->loop = loop;
    link->broker = broker;
    link->callbacks = callbacks;
    link->channel = -1;
    link->backlog_of = g_hash_table_new(NULL, NULL);
    link->hopeless = g_hash_table_new(NULL, NULL);
    link->without_dwarf = g_hash_table_new(NULL, NULL);
    link->forgotten = g_array_new(false, false, sizeof(uint32_t));
    ev_init(&link->replies, on_reply);
    ev_timer_init(&link->patience, on_patience_lost, 0, PATIENCE_S);
    ev_set_priority(&link->patience, EV_MINPRI); /* a reply that waited for us is in time */
    link->replies.data = link->patience.data = link;
    return link;
}

void namer_link_free(struct namer_link *link)
{
    if (!link)
        return;
    hang_up(link);
    ev_timer_stop(link->loop, &link->patience);
    g_queue_clear_full(&link->backlogs, free_backlog);
    g_hash_table_unref(link->backlog_of);
    g_hash_table_unref(link->hopeless);
    g_hash_table_unref(link->without_dwarf);
    g_array_unref(link->forgotten);
    g_free(link);
}

void namer_link_want_code(struct namer_link *link, namer_code_fn *on_code, void *context)
{
    link->on_code = on_code;
    link->code_context = context;
}

static struct backlog *backlog_for(struct namer_link *link, struct module *module)
{
    struct backlog *backlog = g_hash_table_lookup(link->backlog_of, module);
    if (!backlog) {
        backlog = g_new0(struct backlog, 1);
        backlog->module = module_ref(module);
        backlog->sites = g_ptr_array_new();
        backlog->pieces = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(link->backlog_of, module, backlog);
        g_queue_push_tail(&link->backlogs, backlog);
    }
    return backlog;
}

void namer_link_ask(struct namer_link *link, struct site *site)
{
    g_ptr_array_add(backlog_for(link, site->module)->sites, site);
    site->naming = SITE_ASKED;
}

void namer_link_ask_code(struct namer_link *link, struct module *module, uint64_t offset,
                         uint32_t size)
{
    /* Asking about a file that is lost would bring a warning about names that are all there. */
    if (module->fd < 0 || module_has_changed(module))
        return;
    Ipc__Piece piece = IPC__PIECE__INIT;
    piece.offset = offset;
    piece.size = size;
    g_ptr_array_add(backlog_for(link, module)->pieces, g_memdup2(&piece, sizeof piece));
}

void namer_link_forget(struct namer_link *link, uint32_t module_id)
{
    g_hash_table_remove(link->hopeless, GUINT_TO_POINTER(module_id));
    g_hash_table_remove(link->without_dwarf, GUINT_TO_POINTER(module_id));
    if (link->channel >= 0)
        g_array_append_val(link->forgotten, module_id);
}

bool namer_link_is_idle(const struct namer_link *link)
{
    return !link->backlogs.length;
}
