#include "engine/cri_watch.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "engine/cri_message.h"
#include "engine/cri_service.h"
#include "engine/grpc_call.h"

#define POLL_NS NS_PER_S
#define SURVEY_NS (60 * NS_PER_S) /* in case containerd has dropped a notice */
#define PATIENCE_NS (30 * NS_PER_S)
#define FIRST_RETRY_NS (2 * NS_PER_MS)

enum {
    MAX_SINGLE_LOOKS = 4, /* for more, one list of all is cheaper */
    MAX_RUMOURS = 4096,
};

/* How far a container has come. It never goes back: a restart is a new container. */
enum stage {
    STAGE_UNSEEN,
    STAGE_CREATED,
    STAGE_RUNNING,
    STAGE_EXITED,
};

/* containerd announces a change a moment before its lists show it. */
struct rumour {
    enum stage stage;
    uint64_t heard_ns;
};

struct cri_watch {
    struct sockaddr_un address;
    bool is_containerd;
    int epoll_fd;
    int timer_fd;
    struct grpc_call *notices; /* NULL while there are none to be had */
    GHashTable *stages;        /* by ID */
    GHashTable *rumours;       /* by ID */
    uint64_t survey_due_ns;
    uint64_t failing_since_ns; /* or 0 */
    engine_event_fn *on_event; /* NULL during the first survey */
    void *context;
};

static enum stage stage_known(const struct cri_watch *w, const char *id)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(w->stages, id));
}

static void tell(const struct cri_watch *w, const char *id, struct engine_event event)
{
    g_strlcpy(event.id, id, sizeof event.id);
    w->on_event(w->context, &event);
}

static bool tell_end(const struct cri_watch *w, const char *id, enum stage before,
                     struct error *err)
{
    OWNED_MESSAGE(Cri__Details) details = cri_ask_details(&w->address, id, false, err);
    if (!details) /* it may have been removed meanwhile */
        return err->kind != ERROR_TIMEOUT;
    if (before < STAGE_RUNNING && details->status->started_ns)
        tell(w, id, (struct engine_event){.action = ENGINE_STARTED});
    if (g_str_equal(details->status->reason, "OOMKilled"))
        tell(w, id, (struct engine_event){.action = ENGINE_OUT_OF_MEMORY});
    tell(w, id,
         (struct engine_event){.action = ENGINE_DIED, .exit_code = details->status->exit_code});
    return true;
}

static bool note(struct cri_watch *w, const Cri__Container *listed, struct error *err)
{
    enum stage before = stage_known(w, listed->id);
    enum stage now = listed->state == CRI__STATE__EXITED    ? STAGE_EXITED
                     : listed->state == CRI__STATE__RUNNING ? STAGE_RUNNING
                                                            : STAGE_CREATED;
    if (now <= before || !engine_is_id(listed->id))
        return true;
    if (w->on_event && now == STAGE_EXITED && !tell_end(w, listed->id, before, err))
        return false;
    if (w->on_event && now != STAGE_EXITED)
        tell(w, listed->id,
             (struct engine_event){.action =
                                       now == STAGE_RUNNING ? ENGINE_STARTED : ENGINE_CREATED});
    g_hash_table_insert(w->stages, g_strdup(listed->id), GINT_TO_POINTER(now));
    return true;
}

static void forget_all_but(struct cri_watch *w, const Cri__Containers *all)
{
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < all->n_containers; i++)
        g_hash_table_add(present, all->containers[i]->id);
    GHashTableIter at;
    g_hash_table_iter_init(&at, w->stages);
    for (void *id; g_hash_table_iter_next(&at, &id, NULL);) {
        if (!g_hash_table_contains(present, id)) {
            tell(w, id, (struct engine_event){.action = ENGINE_REMOVED});
            g_hash_table_iter_remove(&at);
        }
    }
}

/* `id` is NULL for all of them. */
static bool look(struct cri_watch *w, const char *id, struct error *err)
{
    OWNED_MESSAGE(Cri__Containers) list = cri_ask_containers(&w->address, id, err);
    if (!list)
        return false;
    for (size_t i = 0; i < list->n_containers; i++)
        if (!note(w, list->containers[i], err))
            return false;
    if (!id)
        forget_all_but(w, list);
    return true;
}

static bool watch_fd(const struct cri_watch *w, int fd)
{
    return epoll_ctl(w->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0;
}

static void subscribe(struct cri_watch *w)
{
    g_auto(GStrv) filters = cri_message_filters();
    Cri__Subscription subscription = CRI__SUBSCRIPTION__INIT;
    subscription.filters = filters;
    subscription.n_filters = g_strv_length(filters);
    OWNED(grpc_call) call =
        grpc_call_start(&w->address, "/containerd.services.events.v1.Events/Subscribe",
                        &subscription.base, &(struct error){0});
    if (call && watch_fd(w, grpc_call_fd(call)))
        w->notices = MOVE(call);
}

static bool survey(struct cri_watch *w, struct error *err)
{
    /* Nothing says when a subscription has taken effect, so one more survey follows it. */
    bool was_subscribed = w->notices;
    if (w->is_containerd && !w->notices)
        subscribe(w);
    if (!look(w, NULL, err))
        return false;
    w->survey_due_ns = clock_now_ns() + (was_subscribed ? SURVEY_NS : POLL_NS);
    return true;
}

static void hear(struct cri_watch *w, const struct engine_event *event)
{
    if (event->action == ENGINE_REMOVED) {
        g_hash_table_remove(w->rumours, event->id);
        if (g_hash_table_remove(w->stages, event->id))
            w->on_event(w->context, event);
    } else if (g_hash_table_size(w->rumours) < MAX_RUMOURS) {
        struct rumour rumour = {event->action == ENGINE_DIED      ? STAGE_EXITED
                                : event->action == ENGINE_STARTED ? STAGE_RUNNING
                                                                  : STAGE_CREATED,
                                clock_now_ns()};
        g_hash_table_insert(w->rumours, g_strdup(event->id), g_memdup2(&rumour, sizeof rumour));
    }
}

static void read_notices(struct cri_watch *w)
{
    if (poll(&(struct pollfd){grpc_call_fd(w->notices), POLLIN, 0}, 1, 0) <= 0)
        return;
    bool is_open = grpc_call_read_once(w->notices);
    for (Cri__Notice *notice; (notice = grpc_call_take(w->notices, &cri__notice__descriptor));) {
        struct engine_event event;
        if (cri_message_event(notice, &event))
            hear(w, &event);
        message_free(notice);
    }
    if (is_open)
        return;
    epoll_ctl(w->epoll_fd, EPOLL_CTL_DEL, grpc_call_fd(w->notices), NULL);
    grpc_call_free(MOVE(w->notices));
    w->survey_due_ns = MIN(w->survey_due_ns, clock_now_ns() + POLL_NS);
}

/* A container is listed before it can start. What starts unlisted is a pod's sandbox. */
static gboolean is_settled(void *id, void *value, void *context)
{
    const struct rumour *rumour = value;
    enum stage known = stage_known(context, id);
    return known >= rumour->stage || (known == STAGE_UNSEEN && rumour->stage > STAGE_CREATED) ||
           clock_now_ns() - rumour->heard_ns > PATIENCE_NS;
}

static bool catch_up(struct cri_watch *w, struct error *err)
{
    if (clock_now_ns() >= w->survey_due_ns || g_hash_table_size(w->rumours) > MAX_SINGLE_LOOKS) {
        if (!survey(w, err))
            return false;
    } else {
        GHashTableIter at;
        g_hash_table_iter_init(&at, w->rumours);
        for (void *id; g_hash_table_iter_next(&at, &id, NULL);)
            if (!look(w, id, err))
                return false;
    }
    g_hash_table_foreach_remove(w->rumours, is_settled, w);
    return true;
}

/* The older a rumour, the less often it is looked into. Setting the timer also clears it. */
static void set_timer(const struct cri_watch *w)
{
    uint64_t now_ns = clock_now_ns();
    uint64_t due_ns = w->survey_due_ns;
    GHashTableIter at;
    g_hash_table_iter_init(&at, w->rumours);
    for (void *value; !w->failing_since_ns && g_hash_table_iter_next(&at, NULL, &value);) {
        uint64_t age_ns = now_ns - ((const struct rumour *)value)->heard_ns;
        due_ns = MIN(due_ns, now_ns + CLAMP(age_ns / 2, FIRST_RETRY_NS, POLL_NS));
    }
    struct itimerspec when = {.it_value = {(time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S)}};
    timerfd_settime(w->timer_fd, TFD_TIMER_ABSTIME, &when, NULL);
}

struct cri_watch *cri_watch_new(const struct sockaddr_un *address, bool is_containerd,
                                struct error *err)
{
    OWNED(cri_watch) w = g_new0(struct cri_watch, 1);
    w->address = *address;
    w->is_containerd = is_containerd;
    w->stages = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    w->rumours = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    w->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    w->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (w->epoll_fd < 0 || w->timer_fd < 0 || !watch_fd(w, w->timer_fd)) {
        error_set(err, ERROR_FAILED, errno, NULL, "cannot follow it");
        return NULL;
    }
    if (!survey(w, err))
        return NULL;
    set_timer(w);
    return MOVE(w);
}

void cri_watch_free(struct cri_watch *w)
{
    if (!w)
        return;
    grpc_call_free(w->notices);
    fd_close(&w->epoll_fd);
    fd_close(&w->timer_fd);
    g_hash_table_unref(w->stages);
    g_hash_table_unref(w->rumours);
    g_free(w);
}

int cri_watch_fd(const struct cri_watch *w)
{
    return w->epoll_fd;
}

bool cri_watch_read(struct cri_watch *w, engine_event_fn *on_event, void *context)
{
    w->on_event = on_event;
    w->context = context;
    if (w->notices)
        read_notices(w);
    uint64_t began_ns = clock_now_ns();
    if (w->failing_since_ns && began_ns < w->survey_due_ns)
        return true;
    if (catch_up(w, &(struct error){0})) {
        w->failing_since_ns = 0;
    } else {
        /* A runtime that hangs may hold the caller up for half of the time at most. */
        uint64_t now_ns = clock_now_ns();
        w->survey_due_ns = now_ns + MAX(POLL_NS, now_ns - began_ns);
        w->failing_since_ns = w->failing_since_ns ? w->failing_since_ns : began_ns;
    }
    set_timer(w);
    return !w->failing_since_ns || began_ns - w->failing_since_ns < PATIENCE_NS;
}
