/* journal.h: what has changed in a ring since it was last accepted, so that it can be undone. */
#pragma once

#include "core/tsp/symmetric/ring.h"

typedef struct journal {
    int32_t *order;    /* as last accepted */
    uint64_t *written; /* a bit for each block of the order */
    struct former_ties {
        int32_t node;
        ties ties;
    } * former;
    int32_t former_count;
    bool *is_noted;
} journal;

/* Check the arena for failure. */
journal *journal_new(const costs *c, arena *memory);
/* Watches the ring from its present state on. End with journal_accept or journal_undo, before
 * setting the ring's `journal` to NULL. */
void journal_begin(journal *j, ring *g);
void journal_accept(ring *g);
void journal_undo(ring *g);

/* For the ring. */

void journal_note_places(journal *j, int32_t begin, int32_t end);

static inline void journal_note_ties(journal *j, int32_t node, const ties *t) {
    if (j->is_noted[node]) return;
    j->is_noted[node] = true;
    j->former[j->former_count++] = (struct former_ties){node, *t};
}
