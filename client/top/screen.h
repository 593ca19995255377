/* screen.h: the terminal, while top has all of it. There is one at a time. */
#pragma once

#include "top/view.h"

enum screen_key {
    SCREEN_KEY_NONE = -1, /* no more have been pressed */
    /* Each enum view_move, and then: */
    SCREEN_KEY_PAUSE = VIEW_NEXT_ORDER + 1,
    SCREEN_KEY_SAVE,
    SCREEN_KEY_HELP,
    SCREEN_KEY_QUIT,
    SCREEN_KEY_OTHER,
};

/* Whether standard input and output are a terminal that can be drawn on. */
bool screen_is_wanted(void);

struct screen;
struct screen *screen_open(struct error *err);
/* Puts the terminal back as it was. So does any signal that ends the process and can be caught. */
void screen_free(struct screen *screen);

/* After SIGWINCH, which the caller takes. */
void screen_resize(struct screen *screen);
/* Never waits. */
enum screen_key screen_read_key(struct screen *screen);

/* `analysis` is NULL until there is one. `status` may be empty, and is untrusted. */
void screen_draw(struct screen *screen, struct view *view, const struct analysis *analysis,
                 const char *status);
void screen_draw_help(struct screen *screen);
