/* command.c: `pcctl web`, which records, shows and compares profiles in a browser. */
#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "commands/command.h"
#include "commands/source_flags.h"
#include "terminal/interrupts.h"
#include "web/server/browser.h"
#include "web/server/listener.h"
#include "web/server/site.h"

struct settings {
    const char *address;
    uint64_t port;
    bool opens_browser;
};

static bool set_address(void *settings, G_GNUC_UNUSED const struct flag *flag, const char *value,
                        G_GNUC_UNUSED struct error *err)
{
    ((struct settings *)settings)->address = value;
    return true;
}

static bool set_port(void *settings, const struct flag *flag, const char *value, struct error *err)
{
    return options_number(flag, value, 0, UINT16_MAX, &((struct settings *)settings)->port, err);
}

static bool set_no_open(void *settings, G_GNUC_UNUSED const struct flag *flag,
                        G_GNUC_UNUSED const char *value, G_GNUC_UNUSED struct error *err)
{
    ((struct settings *)settings)->opens_browser = false;
    return true;
}

static const struct flag server_flags[] = {
    {"bind", 0, "ADDRESS", "where to listen; 0.0.0.0 in a container (default: 127.0.0.1)",
     set_address, 0},
    {"port", 0, "N", "the port (default: 0, any free one)", set_port, 0},
    {"no-open", 0, NULL, "only print the URL, and start no browser", set_no_open, 0},
    {0},
};

static void announce(struct site *site, const struct listener *listener,
                     const struct settings *settings)
{
    if (!listener->is_loopback)
        fprintf(stderr,
                "warning: %s is open to the network, in plain HTTP: whoever can watch the traffic "
                "gets the token\nhint: from afar, use `ssh -L`; for a container, publish the port "
                "on 127.0.0.1 only\n",
                settings->address);
    printf("http://%s/?token=%s\n", listener->authority, site->guard.token);
    fflush(stdout);
    fputs("Open that URL in a browser. Ctrl-C ends the server, and keeps the recordings.\n",
          stderr);
    uid_t user;
    if (settings->opens_browser && browser_find_user(&user)) {
        g_autofree char *url =
            g_strdup_printf("http://%s/?ticket=%s", listener->authority, site->guard.ticket);
        site->guard.ticket_holder = user;
        browser_open(user, url);
    }
}

/* The first Ctrl-C lets the recordings finish. After a second, each keeps what it has written. */
static void run(struct site *site, struct http *http, int signals)
{
    uint64_t interrupted_ns = 0;
    while (!site->is_closing || tasks_stop_all(site->tasks)) {
        struct pollfd wait = {signals, POLLIN, 0};
        http_serve(http, &wait);
        struct signalfd_siginfo taken;
        if (!wait.revents || read(signals, &taken, sizeof taken) < 0)
            continue;
        if (taken.ssi_signo == SIGCHLD) {
            tasks_reap(site->tasks);
        } else if (!site->is_closing) {
            site->is_closing = true;
            interrupted_ns = clock_now_ns();
            if (tasks_stop_all(site->tasks))
                fputs("Finishing the recordings (Ctrl-C again does not wait)\n", stderr);
        } else if (clock_now_ns() - interrupted_ns > INTERRUPTS_SAME_NS) {
            return;
        }
    }
}

static bool serve(const struct command_line *line, const struct settings *settings,
                  struct source_finder *sources, struct error *err)
{
    OWNED(tasks) tasks = tasks_new();
    OWNED(hosts) hosts = hosts_new(line->endpoints, line->n_endpoints, tasks);
    OWNED(catalog) catalog = catalog_new(tasks);
    for (char **path = line->operands; *path; path++)
        if (!catalog_add_file(catalog, *path, err))
            return false;

    struct site site = {.tasks = tasks,
                        .hosts = hosts,
                        .catalog = catalog,
                        .sources = sources,
                        .endpoints = line->endpoints,
                        .n_endpoints = line->n_endpoints};
    struct listener listener;
    if (!listener_open(&listener, settings->address, (uint16_t)settings->port, err))
        return false;
    OWNED(http) http = http_new(listener.fd, site_callbacks(&site), err);
    if (!http || !guard_init(&site.guard, listener.is_loopback ? NULL : settings->address, err))
        return false;
    signal(SIGCHLD, SIG_DFL); /* where it is ignored, children leave no status */
    OWNED_FD signals = interrupts_catch((const int[]){SIGCHLD, 0});
    if (signals < 0)
        return error_set(err, ERROR_FAILED, errno, NULL, "cannot watch for signals");
    announce(&site, &listener, settings);
    run(&site, http, signals);
    tasks_free(MOVE(tasks)); /* first, since their ends answer requests and settle entries */
    return true;
}

int command_web(struct command_line *line, struct error *err)
{
    struct settings settings = {.address = "127.0.0.1", .opens_browser = true};
    OWNED(source_finder) sources = source_finder_new();
    const struct flag_group groups[] = {
        {"Server", server_flags, &settings},
        {"Sources", source_flags, sources},
        {0},
    };
    if (options_parse(line, groups, err) &&
        (line->wants_help || serve(line, &settings, sources, err)))
        return EXIT_DONE;
    return exit_status_of(err);
}
