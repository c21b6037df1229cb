/* writer.h: the one thread that writes. It commits all waiting changes together, tells the news,
 * sweeps discarded values away between commits, and notices when the database fails and heals. */
#pragma once

#include "server/store/session.h"
#include "server/store/store.h"

typedef struct change change;

struct change {
    /* Runs in a transaction, perhaps more than once. It may refuse with any fault but FAULT_STORE
     * only before it has written anything: the changes around it are still committed. */
    bool (*apply)(session *s, change *c);
    const void *input;
    bool durable;
    bool frees_space; /* so it is tried even while the database is failing */

    job_news news; /* set by `apply`, about `job` */
    job_record job;
};

typedef struct writer writer;

/* Borrows the database and the options. */
writer *writer_start(const store_engine *engine, database *d, const store_options *options,
                     fault *f);
/* Returns once the change is committed or has failed. */
bool writer_commit(writer *w, change *c, fault *f);
bool writer_is_healthy(const writer *w);
void writer_stop(writer *w); /* accepts NULL */
