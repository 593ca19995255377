/* ratios.h: the figures that two generic events give together, such as instructions per cycle. */
#pragma once

#include "base/owned.h"

struct ratio_kind {
    const char *key;     /* in JSON */
    const char *heading; /* of a column */
    const char *phrase;  /* after the figure */
    const char *part;
    const char *whole;
    double factor;
    bool is_share;
};

struct ratio {
    const struct ratio_kind *kind;
    size_t part; /* indexes of events */
    size_t whole;
};

/* An array of struct ratio: those of which both events are there, with the same u, k and h. */
GArray *ratios_find(const char *const *events, size_t n_events);
/* NAN if the whole is 0. */
double ratio_of(const struct ratio_kind *kind, double part, double whole);
/* For g_free: "1.25" or "3.1%", and empty for NAN. */
char *ratio_text(const struct ratio_kind *kind, double value);

/* Whether the event is this generic one, by any of its names and with any modifiers. */
bool ratios_event_is(const char *event, const char *name);
