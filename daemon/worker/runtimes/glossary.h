/* glossary.h: the functions of language runtimes, and a site for each line of them that a sample
 * has touched. Equal functions are one, wherever a runtime has put their code. */
#pragma once

#include "worker/module.h"

struct routine_facts {
    const char *language; /* a literal */
    const char *module;   /* what the profile files it under; NULL for "[LANGUAGE]" */
    const char *name;
    const char *file; /* may be NULL */
    uint32_t start_line;
};

struct routine;

struct glossary;
struct glossary *glossary_new(void);
void glossary_free(struct glossary *glossary);
DEFINE_OWNED(glossary);

/* Routines and sites live as long as the glossary. The facts are copied. */
const struct routine *glossary_routine(struct glossary *glossary, struct routine_facts facts);
/* Never 0, and its own in the glossary. */
uint32_t routine_number(const struct routine *routine);
uint32_t routine_start_line(const struct routine *routine);
/* The line may be 0. */
struct site *glossary_site(struct glossary *glossary, const struct routine *routine, uint32_t line);
/* Stands for a frame of that language whose function is not known for sure. */
struct site *glossary_unnamed(struct glossary *glossary, const char *language);

/* Counts memory that is held for as long as the glossary's routines are, and gives the total. */
size_t glossary_charge(struct glossary *glossary, size_t bytes);
