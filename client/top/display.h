/* display.h: shows scenes as they come: on a screen that answers keys, or as plain refreshes. */
#pragma once

#include "top/scene.h"

struct display;
/* Takes the terminal, if there is one. */
struct display *display_new(size_t most_rows);
/* Gives the terminal back, and leaves the last scene on it as plain text. */
void display_free(struct display *display);

/* Takes over the scene. Gives false once nobody is reading. */
bool display_show(struct display *display, struct scene *scene);
bool display_wants_scenes(const struct display *display);

/* Where its keys come from, or -1. */
int display_keys_fd(const struct display *display);
/* Gives false for the key that quits. */
bool display_take_keys(struct display *display);
void display_resize(struct display *display);
