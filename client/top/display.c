#include "top/display.h"

#include "base/io.h"
#include "export/destinations.h"
#include "terminal/wording.h"
#include "top/screen.h"

struct display {
    struct view *view;
    struct screen *screen; /* NULL for plain refreshes */
    struct scene *scene;   /* NULL before the first */
    bool is_paused;
    bool shows_help;
    GString *notice; /* until the next key */
    GString *saved;  /* lines that name the files */
};

static void draw(struct display *d)
{
    g_autofree char *status =
        g_strconcat(d->is_paused ? "Paused; p goes on" : "",
                    d->is_paused && d->notice->len ? "\n" : "", d->notice->str, NULL);
    if (d->shows_help)
        screen_draw_help(d->screen);
    else
        screen_draw(d->screen, d->view, d->scene ? d->scene->analysis : NULL, status);
}

struct display *display_new(size_t most_rows)
{
    struct display *d = g_new0(struct display, 1);
    d->view = view_new(most_rows);
    d->notice = g_string_new(NULL);
    d->saved = g_string_new(NULL);
    struct error err;
    if (screen_is_wanted() && !(d->screen = screen_open(&err)))
        error_print(&err, "warning");
    if (d->screen)
        draw(d);
    return d;
}

static bool print_scene(struct display *d, const char *before)
{
    g_autoptr(GString) text = g_string_new(before);
    view_write(d->view, d->scene->analysis, text);
    return io_write_all(STDOUT_FILENO, text->str, text->len);
}

void display_free(struct display *d)
{
    if (!d)
        return;
    bool had_screen = d->screen;
    screen_free(d->screen);
    if (had_screen && d->scene)
        print_scene(d, "");
    fputs(d->saved->str, stderr);
    scene_free(d->scene);
    view_free(d->view);
    g_string_free(d->notice, true);
    g_string_free(d->saved, true);
    g_free(d);
}

bool display_show(struct display *d, struct scene *scene)
{
    bool is_first = !d->scene;
    scene_free(d->scene);
    d->scene = scene;
    if (!d->screen)
        return print_scene(d, is_first ? "" : "\n");
    draw(d);
    return true;
}

bool display_wants_scenes(const struct display *d)
{
    return !d->is_paused;
}

int display_keys_fd(const struct display *d)
{
    return d->screen ? STDIN_FILENO : -1;
}

static void save(struct display *d)
{
    OWNED(destinations) files = destinations_new();
    g_autofree char *stem = g_strconcat(
        "top-", word_time(d->scene->profile->start_unix_ns, "%Y%m%d-%H%M%S").text, NULL);
    struct error err;
    if (!destinations_add_new(files, NULL, stem, (const char *[]){".pcprof", ".html", NULL},
                              &err) ||
        !destinations_finish(files, d->scene->frames, d->scene->analysis, &err)) {
        g_string_printf(d->notice, "Not saved: %s", err.cause);
        return;
    }
    g_string_printf(d->notice, "Wrote: %s, %s", output_path(files->outputs->pdata[0]),
                    output_path(files->outputs->pdata[1]));
    g_string_append_printf(d->saved, "%s\n", d->notice->str);
}

static void take_key(struct display *d, enum screen_key key)
{
    g_string_truncate(d->notice, 0);
    if (d->shows_help || key == SCREEN_KEY_HELP)
        d->shows_help = !d->shows_help;
    else if (!d->scene)
        return;
    else if (key == SCREEN_KEY_PAUSE)
        d->is_paused = !d->is_paused;
    else if (key == SCREEN_KEY_SAVE)
        save(d);
    else if (key < SCREEN_KEY_PAUSE)
        view_move(d->view, d->scene->analysis, (enum view_move)key);
}

bool display_take_keys(struct display *d)
{
    for (enum screen_key key; (key = screen_read_key(d->screen)) != SCREEN_KEY_NONE;) {
        if (key == SCREEN_KEY_QUIT && !d->shows_help)
            return false;
        take_key(d, key);
    }
    draw(d);
    return true;
}

void display_resize(struct display *d)
{
    if (!d->screen)
        return;
    screen_resize(d->screen);
    draw(d);
}
