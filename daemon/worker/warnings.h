/* warnings.h: puts the worker's warnings in the stream. */
#pragma once

#include "worker/module.h"
#include "worker/outlet.h"

/* Each gives only so many, since targets can make any number, and cannot crowd out another's. */
enum warning_source {
    WARNING_OF_RINGS,
    WARNING_OF_NAMER,
    WARNING_OF_RUNTIME,
    WARNING_OF_MODE,
    N_WARNING_SOURCES,
};

struct warnings;
/* Borrows the outlet. */
struct warnings *warnings_new(struct outlet *outlet);
void warnings_free(struct warnings *warnings);

void warnings_put(struct warnings *warnings, const char *code, const char *message,
                  const char *hint);
/* Unless the source has given that message before, or has given its share. */
void warnings_put_once(struct warnings *warnings, enum warning_source source, const char *code,
                       const char *message, const char *hint);

/* For what the namer's link reports of a module. */
void warnings_put_naming_problem(struct warnings *warnings, const struct module *module,
                                 const char *problem);
void warnings_put_naming_flaw(struct warnings *warnings, const struct module *module,
                              const char *flaw);
