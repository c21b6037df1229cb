/* pool.h: threads for errands that may block, taken in turn. They start as they are needed. */
#pragma once

typedef struct pool pool;

/* Lives in the caller's own struct, so that handing it over cannot fail. */
typedef struct errand {
    struct errand *next;
    void (*run)(void *context);
    void *context;
} errand;

/* `name` is for ps and top. NULL when out of memory. */
pool *pool_new(const char *name, int max_threads);
void pool_add(pool *p, errand *e);
/* Finishes all errands and ends the threads. Both accept NULL. Pools that hand errands to each
 * other must all be stopped before any is freed. */
void pool_stop(pool *p);
void pool_free(pool *p); /* stops it, if that was not done */
