/* readers.h: the connections that read. They are made as they are needed, and kept. */
#pragma once

#include "server/store/writer.h"

#include <pthread.h>

enum { IDLE_READERS_MAX = 16 };

typedef struct {
    const store_engine *engine;
    database *database;
    writer *writer;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t returned;
    connection *idle[IDLE_READERS_MAX];
    int idle_count, busy_count;
    unsigned outages; /* the writer's, when the idle ones were last trusted */
} readers;

void readers_init(readers *r, const store_engine *engine, database *d, writer *w);
/* Collects what `ask` sends. It may be called twice, and must then start afresh. */
bool readers_run(readers *r, void (*ask)(session *s, void *context), void *context, fault *f);
void readers_close(readers *r); /* accepts one that is all zeros */
