/* writer.h: the one thread that writes. It commits all waiting changes together, tells the news,
 * sweeps discarded values away between commits, and notices when the database fails and heals. It
 * also reads other daemons' news, so that all news is told in one order. */
#pragma once

#include "server/store/session.h"
#include "server/store/store.h"

typedef struct change change;

struct change {
    /* Sends statements into a transaction. As it cannot wait for their answers, its conditions are
     * in the SQL. It may run again after a commit whose outcome is unknown, which must do no harm.
     */
    void (*apply)(session *s, change *c);
    const void *input;
    bool durable;
    bool frees_space; /* so it is tried even while the database is failing */
    bool leaves_garbage;
    job_news news; /* to tell about `job`, if the change took effect */

    bool took_effect; /* set with `job`, by the reader of the change's rows */
    job_record job;
    bool was_repeated; /* so an earlier try may have taken effect */
};

typedef struct writer writer;

/* Borrows the database and the options. */
writer *writer_start(const store_engine *engine, database *d, const store_options *options,
                     fault *f);
/* Returns once the changes, which are all of one sort, are committed together or have failed. */
bool writer_commit(writer *w, change *changes, int count, fault *f);
bool writer_is_shared(const writer *w);
bool writer_is_healthy(const writer *w);
/* False, with the cause, while the database is known to be out of reach. */
bool writer_is_in_reach(writer *w, fault *f);
/* How often the writer has had to make a new connection. Older ones are then not to be trusted. */
unsigned writer_outages(const writer *w);
void writer_stop(writer *w); /* accepts NULL */
