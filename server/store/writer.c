#include "server/store/writer.h"

#include "server/store/timed_wait.h"
#include "server/store/values.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

static const double recovery_interval = 0.2;

/* A change that waits, on the stack of the thread that waits for it. */
typedef struct ticket {
    struct ticket *next;
    change *change;
    fault *fault;
    bool applied;
    sem_t settled;
} ticket;

struct writer {
    const store_options *options;
    session session;
    pthread_t thread;
    atomic_bool healthy;
    fault trouble;
    double next_recovery;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t wake;
    ticket *first, **last;
    bool stopping;
};

static void set_health(writer *w, const fault *trouble) {
    bool was_healthy = atomic_exchange(&w->healthy, !trouble);
    if (trouble) {
        w->trouble = *trouble;
        w->session.engine->make_room(w->session.connection);
        w->next_recovery = clock_seconds() + recovery_interval;
    }
    if (was_healthy != !trouble && w->options->on_health) {
        w->options->on_health(w->options->context, trouble);
    }
}

static void try_to_recover(writer *w) {
    if (w->healthy || clock_seconds() < w->next_recovery) return;
    w->next_recovery = clock_seconds() + recovery_interval;
    if (w->session.engine->recover(w->session.connection)) set_health(w, NULL);
}

static bool abandon(writer *w, const fault *trouble) {
    w->session.engine->roll_back(w->session.connection);
    set_health(w, trouble);
    return false;
}

static bool commit_batch(writer *w, ticket *batch) {
    session *s = &w->session;
    bool durable = false, any = false;
    for (ticket *t = batch; t; t = t->next) {
        t->applied = w->healthy || t->change->frees_space;
        if (!t->applied) *t->fault = w->trouble;
        any |= t->applied;
        durable |= t->applied && t->change->durable;
    }
    if (!any) return true;
    fault trouble;
    if (!s->engine->begin(s->connection, durable, &trouble)) return abandon(w, &trouble);
    for (ticket *t = batch; t; t = t->next) {
        if (!t->applied) continue;
        s->fault = t->fault;
        t->change->news = NEWS_NONE;
        t->applied = t->change->apply(s, t->change);
        if (!t->applied && t->fault->kind == FAULT_STORE) return abandon(w, t->fault);
    }
    return s->engine->commit(s->connection, &trouble) || abandon(w, &trouble);
}

static void settle(writer *w, ticket *batch) {
    bool committed = commit_batch(w, batch);
    /* The first failure has made room for the changes that free space. */
    if (!committed) committed = commit_batch(w, batch);
    for (ticket *t = batch, *next; t; t = next) {
        next = t->next;
        if (!committed) {
            t->applied = false;
            *t->fault = w->trouble;
        }
        if (t->applied && t->change->news != NEWS_NONE && w->options->on_news) {
            w->options->on_news(w->options->context, &t->change->job, t->change->news);
        }
        sem_post(&t->settled);
    }
}

/* One short transaction. Returns whether it worked. */
static bool sweep(writer *w) {
    session *s = &w->session;
    fault trouble;
    s->fault = &trouble;
    bool more = false;
    bool swept = s->engine->begin(s->connection, false, &trouble) && values_sweep(s, &more) &&
                 (more || s->engine->shrink(s->connection, &more, &trouble)) &&
                 s->engine->commit(s->connection, &trouble);
    s->fault = NULL;
    if (!swept) return abandon(w, &trouble);
    s->has_garbage = more;
    return true;
}

static void *write_until_stopped(void *context) {
    writer *w = context;
    pthread_setname_np(pthread_self(), "writer");
    bool sweeping = true;
    pthread_mutex_lock(&w->lock);
    while (w->first || !w->stopping) {
        if (!w->first && !sweeping && w->healthy) {
            pthread_cond_wait(&w->wake, &w->lock);
        } else if (!w->first && !sweeping) {
            wait_until(&w->wake, &w->lock, w->next_recovery);
        }
        ticket *batch = w->first;
        w->first = NULL;
        w->last = &w->first;
        pthread_mutex_unlock(&w->lock);
        try_to_recover(w);
        settle(w, batch);
        sweeping = w->session.has_garbage && sweep(w) && w->session.has_garbage;
        pthread_mutex_lock(&w->lock);
    }
    pthread_mutex_unlock(&w->lock);
    return NULL;
}

writer *writer_start(const store_engine *engine, database *d, const store_options *options,
                     fault *f) {
    connection *c = engine->connect(d, f);
    if (!c) return NULL;
    writer *w = malloc(sizeof *w);
    if (w) {
        *w = (writer){.options = options,
                      .session = {.engine = engine, .connection = c, .has_garbage = true},
                      .healthy = true,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .last = &w->first};
        timed_condition_init(&w->wake);
        if (pthread_create(&w->thread, NULL, write_until_stopped, w) == 0) return w;
    }
    free(w);
    engine->disconnect(c);
    fault_no_memory(f);
    return NULL;
}

bool writer_commit(writer *w, change *c, fault *f) {
    ticket t = {.change = c, .fault = f};
    sem_init(&t.settled, 0, 0);
    pthread_mutex_lock(&w->lock);
    *w->last = &t;
    w->last = &t.next;
    pthread_mutex_unlock(&w->lock);
    pthread_cond_signal(&w->wake);
    while (sem_wait(&t.settled) != 0) continue;
    sem_destroy(&t.settled);
    return t.applied;
}

bool writer_is_healthy(const writer *w) {
    return w->healthy;
}

void writer_stop(writer *w) {
    if (!w) return;
    pthread_mutex_lock(&w->lock);
    w->stopping = true;
    pthread_cond_signal(&w->wake);
    pthread_mutex_unlock(&w->lock);
    pthread_join(w->thread, NULL);
    w->session.engine->disconnect(w->session.connection);
    free(w);
}
