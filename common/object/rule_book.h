/* rule_book.h: the unwind rules for all the code in one file, wherever each has to come from.
 * Use from one thread. */
#pragma once

#include "base/error.h"
#include "object/unwind_rule.h"

/* How a walk came to a place. */
enum arrival {
    ARRIVAL_EXACT,   /* it is the next instruction to run */
    ARRIVAL_AGAIN,   /* the same, but its stated rule has led nowhere */
    ARRIVAL_RETURN,  /* it is one byte before a return address */
    ARRIVAL_DOUBTED, /* the same, if a call is there */
};

/* What the book has said of one place, so that it works nothing out twice. Starts zeroed. */
struct rule_memo {
    const struct unwind_rule *rules[ARRIVAL_DOUBTED];
    bool has_rule_for[ARRIVAL_DOUBTED];
    bool has_checked_call;
    bool is_after_call;
    /* Of rule_book_find_hidden, for the last switch that was asked about: */
    bool hidden_is_exact;
    uint64_t switch_offset;
    uint64_t hidden_offset;
};

struct rule_book;
/* Borrows fd, and reads nothing yet. */
struct rule_book *rule_book_new(int fd);
void rule_book_free(struct rule_book *book);
DEFINE_OWNED(rule_book);

/* Opens the ELF image that holds this offset: the file itself, or one inside it. Fails only if the
 * file has shown no image at all. */
bool rule_book_open(struct rule_book *book, uint64_t offset, struct error *err);
/* That of the file itself, in hexadecimal, or NULL. */
const char *rule_book_build_id(const struct rule_book *book);

/* The rule lives as long as the book. NULL if there is none. */
const struct unwind_rule *rule_book_find(struct rule_book *book, uint64_t offset,
                                         enum arrival arrival, struct rule_memo *memo);
/* Whether the byte after this one can be a return address. */
bool rule_book_may_return_after(struct rule_book *book, uint64_t offset, struct rule_memo *memo);
/* For a return to `offset` straight from a switch of Go's stacks: the place in the function that
 * the switch has hidden, or 0. The memo is that of `offset`, and says whether the place is exact.
 */
uint64_t rule_book_find_hidden(struct rule_book *book, uint64_t offset, uint64_t switch_offset,
                               struct rule_memo *memo);
