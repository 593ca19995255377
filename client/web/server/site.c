#include "web/server/site.h"

#include "http/mhd.h"
#include "web/controls/assets.h"
#include "web/page/page.h"
#include "web/server/api.h"

#define CSS "text/css; charset=utf-8"
#define SCRIPT "text/javascript; charset=utf-8"

static api_fn serve_shell;

/* A route needs RANK_BEARER, unless it is one of the page's own files. */
static const struct route {
    const char *method;
    const char *path;
    api_fn *handle;
    size_t max_body_bytes;
    bool is_page;
    const char *type; /* with `text`, in place of `handle` */
    const char *text;
} routes[] = {
    {"GET", "/", .is_page = true, .handle = serve_shell},
    {"GET", "/page.css", .is_page = true, .type = CSS, .text = asset_page_css},
    {"GET", "/page.js", .is_page = true, .type = SCRIPT, .text = asset_page_js},
    {"GET", "/controls.css", .is_page = true, .type = CSS, .text = asset_controls_css},
    {"GET", "/controls.js", .is_page = true, .type = SCRIPT, .text = asset_controls_js},
    {"GET", "/api/hosts", .handle = api_hosts},
    {"POST", "/api/hosts", .handle = api_refresh_hosts},
    {"GET", "/api/history", .handle = api_history},
    {"GET", "/api/profiles", .handle = api_profiles},
    {"GET", "/api/profile", .handle = api_profile},
    {"GET", "/api/compare", .handle = api_compare},
    {"POST", "/api/record", .handle = api_record, .max_body_bytes = API_MAX_ORDER_BYTES},
    {"POST", "/api/stop", .handle = api_stop},
    {"POST", "/api/upload", .handle = api_upload, .max_body_bytes = API_MAX_UPLOAD_BYTES},
    {"POST", "/api/close", .handle = api_close},
};

/* One who has only the cookie is not told the token: the page has kept it from the first visit. */
static bool serve_shell(struct site *site, struct exchange *exchange,
                        G_GNUC_UNUSED struct error *err)
{
    bool has_link = guard_rank(&site->guard, exchange) >= RANK_LINK;
    g_autoptr(GString) shell = g_string_new(asset_controls_html);
    g_string_replace(shell, "@TOKEN@", has_link ? site->guard.token : "", 1);
    exchange_reply(exchange, MHD_HTTP_OK, "text/html; charset=utf-8", shell->str);
    if (has_link)
        guard_welcome(&site->guard, exchange);
    return true;
}

static const struct route *find_route(const struct exchange *exchange)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (g_str_equal(exchange_method(exchange), routes[i].method) &&
            g_str_equal(exchange_path(exchange), routes[i].path))
            return &routes[i];
    return NULL;
}

static size_t admit(void *context, struct exchange *exchange)
{
    const struct site *site = context;
    const struct route *route = find_route(exchange);
    enum guard_rank needed = !route || route->is_page ? RANK_PASS : RANK_BEARER;
    struct error err;
    if (!guard_check_site(&site->guard, exchange, &err)) {
        exchange_refuse(exchange, MHD_HTTP_FORBIDDEN, &err);
    } else if (guard_rank(&site->guard, exchange) < needed) {
        error_set(&err, ERROR_DENIED, 0, "open the whole URL that `pcctl web` printed",
                  "the token is missing or wrong");
        exchange_refuse(exchange, MHD_HTTP_FORBIDDEN, &err);
    } else if (!route) {
        error_set(&err, ERROR_NOT_FOUND, 0, NULL, "there is no such page");
        exchange_refuse(exchange, MHD_HTTP_NOT_FOUND, &err);
    }
    return route ? route->max_body_bytes : 0;
}

static void answer(void *context, struct exchange *exchange)
{
    struct site *site = context;
    const struct route *route = find_route(exchange);
    struct error err;
    if (site->is_closing) {
        error_set(&err, ERROR_CLOSED, 0, NULL, "`pcctl web` is ending");
        exchange_refuse(exchange, api_status_of(&err), &err);
    } else if (route->text) {
        exchange_reply(exchange, MHD_HTTP_OK, route->type, route->text);
    } else if (!route->handle(site, exchange, &err)) {
        exchange_refuse(exchange, api_status_of(&err), &err);
    }
}

struct http_callbacks site_callbacks(struct site *site)
{
    return (struct http_callbacks){admit, answer, site};
}
