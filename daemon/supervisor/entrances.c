#include "supervisor/entrances.h"

#include <string.h>
#include <sys/socket.h>

#include "ipc/service.h"
#include "supervisor/config.h"
#include "supervisor/listener.h"

struct entrance {
    Ipc__Entrance__Kind kind;
    char *name;
    bool has_section; /* one that loses its section at a reload must not open up to everything */
    int fd;
    struct listener *listener; /* NULL for one that we were handed */
    char *url;
};

struct entrances {
    GArray *all;
};

static const Ipc__Entrance__Kind kinds[] = {
    [ADDRESS_UNIX] = IPC__ENTRANCE__KIND__UNIX,
    [ADDRESS_TLS] = IPC__ENTRANCE__KIND__TLS,
    [ADDRESS_PLAIN_TCP] = IPC__ENTRANCE__KIND__PLAIN_TCP,
};

static void clear_entrance(void *element)
{
    struct entrance *entrance = element;
    listener_free(entrance->listener);
    g_free(entrance->name);
    g_free(entrance->url);
}

static bool bind_one(GArray *all, const char *name, const char *url, const Ipc__Listen *section,
                     struct error *err)
{
    struct address address;
    struct listener *listener = address_parse(url, &address, err)
                                    ? listener_new(&address, section && section->is_self, err)
                                    : NULL;
    if (listener)
        g_array_append_vals(all,
                            &(struct entrance){kinds[address.kind], g_strdup(name), section,
                                               listener_fd(listener), listener, g_strdup(url)},
                            1);
    return listener;
}

static int socket_option(int fd, int option)
{
    int value = 0;
    getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
    return value;
}

static bool adopt(GArray *all, int fd, const char *name, const Ipc__Config *config,
                  struct error *err)
{
    const Ipc__Listen *section = config_find_listener(config, name);
    if (!socket_option(fd, SO_ACCEPTCONN) || socket_option(fd, SO_TYPE) != SOCK_STREAM)
        return error_set(err, ERROR_FAILED, 0, "use ListenStream=, with Accept=no",
                         "systemd passed \"%s\", which is not a listening socket", name);
    struct entrance entrance = {IPC__ENTRANCE__KIND__UNIX, .has_section = section, .fd = fd};
    if (socket_option(fd, SO_DOMAIN) != AF_UNIX) {
        bool is_plain = section && g_strcmp0(g_uri_peek_scheme(section->address), "tcp+plain") == 0;
        if (!is_plain && !(section && section->cert_pem.len))
            return error_set(err, ERROR_FAILED, 0, "FileDescriptorName= names the section",
                             "systemd passed a TCP socket, and no [listen %s] gives it a cert",
                             name);
        entrance.kind = is_plain ? IPC__ENTRANCE__KIND__PLAIN_TCP : IPC__ENTRANCE__KIND__TLS;
    }
    entrance.name = g_ascii_strdown(name, -1);
    g_array_append_val(all, entrance);
    return true;
}

static bool has_entrance(const GArray *all, const char *name)
{
    for (guint i = 0; i < all->len; i++)
        if (strcmp(g_array_index(all, struct entrance, i).name, name) == 0)
            return true;
    return false;
}

static bool open_all(GArray *all, const struct settings *settings, const Ipc__Config *config,
                     struct error *err)
{
    g_auto(GStrv) passed = service_sockets();
    for (int i = 0; passed[i] && !settings->addresses->len; i++)
        if (!adopt(all, SERVICE_FIRST_SOCKET + i, passed[i], config, err))
            return false;
    bool has_main_one = all->len > has_entrance(all, CONFIG_SELF_LISTENER);
    for (size_t i = 0; i < config->n_listeners; i++) {
        const Ipc__Listen *section = config->listeners[i];
        has_main_one |= !section->is_self;
        if (*section->address && !has_entrance(all, section->name) &&
            !bind_one(all, section->name, section->address, section, err))
            return false;
    }
    if (!has_main_one && !bind_one(all, "default", WIRE_DEFAULT_ADDRESS, NULL, err))
        return false;
    return all->len || error_set(err, ERROR_FAILED, 0, "give a [listen] section an address",
                                 "there is nothing to listen on");
}

struct entrances *entrances_new(const struct settings *settings, const Ipc__Config *config,
                                struct error *err)
{
    OWNED(entrances) entrances = g_new0(struct entrances, 1);
    entrances->all = g_array_new(false, false, sizeof(struct entrance));
    g_array_set_clear_func(entrances->all, clear_entrance);
    if (settings->stdio)
        g_array_append_vals(
            entrances->all,
            &(struct entrance){IPC__ENTRANCE__KIND__STDIO, .name = g_strdup("stdio")}, 1);
    return settings->stdio || open_all(entrances->all, settings, config, err) ? MOVE(entrances)
                                                                              : NULL;
}

void entrances_free(struct entrances *entrances)
{
    if (!entrances)
        return;
    g_array_unref(entrances->all);
    g_free(entrances);
}

bool entrances_check(const struct entrances *entrances, const Ipc__Config *config,
                     struct error *err)
{
    for (size_t i = 0; i < config->n_listeners && !has_entrance(entrances->all, "stdio"); i++) {
        const Ipc__Listen *section = config->listeners[i];
        if (!has_entrance(entrances->all, section->name) &&
            (!section->is_self || *section->address))
            return error_set(err, ERROR_FAILED, 0,
                             "give it an address and restart pcd, or name it after a socket's "
                             "FileDescriptorName",
                             "pcd has no socket for the listener \"%s\"", section->name);
    }
    return true;
}

void entrances_complete(const struct entrances *entrances, Ipc__Config *config)
{
    for (guint i = 0; i < entrances->all->len; i++) {
        const struct entrance *entrance = &g_array_index(entrances->all, struct entrance, i);
        if (!entrance->has_section && !config_find_listener(config, entrance->name))
            config_add_listener(config, entrance->name, "");
    }
}

bool entrances_send(const struct entrances *entrances, int server, struct error *err)
{
    for (guint i = 0; i < entrances->all->len; i++) {
        const struct entrance *ours = &g_array_index(entrances->all, struct entrance, i);
        Ipc__Entrance entrance = IPC__ENTRANCE__INIT;
        entrance.kind = ours->kind;
        entrance.listener = ours->name;
        entrance.is_self = strcmp(ours->name, CONFIG_SELF_LISTENER) == 0;
        Ipc__ToServer message =
            WITH_BODY(ipc__to_server, IPC__TO_SERVER__BODY_ENTRANCE, entrance, &entrance);
        bool is_stdio = ours->kind == IPC__ENTRANCE__KIND__STDIO;
        int fds[] = {is_stdio ? STDIN_FILENO : ours->fd, STDOUT_FILENO};
        if (!channel_send(server, &message.base, fds, is_stdio ? 2 : 1, err))
            return false;
        if (ours->url)
            fprintf(stderr, "pcd: listening on %s\n", ours->url);
    }
    return true;
}
