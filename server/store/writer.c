#include "server/store/writer.h"

#include "core/base/clock.h"
#include "server/store/feed.h"
#include "server/store/values.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Reading the news unprompted makes up for a lost notification, and shows a lost database. */
static const double recovery_interval = 0.2, news_interval = 1, sweep_interval = 10;

/* Changes that wait, on the stack of the thread that waits for them. */
typedef struct ticket {
    struct ticket *next;
    change *changes;
    int count;
    fault *fault;
    bool applied;
    sem_t settled;
} ticket;

struct writer {
    const store_options *options;
    session session;
    feed feed;
    pthread_t thread;
    int bell; /* an eventfd */
    atomic_bool healthy, in_reach;
    atomic_uint outages;
    double recovery_due, news_due, sweep_due;

    pthread_mutex_t lock; /* guards what follows */
    fault trouble;
    ticket *first, **last;
    bool asleep, stopping;
};

static void set_health(writer *w, const fault *trouble) {
    if (trouble) {
        pthread_mutex_lock(&w->lock);
        w->trouble = *trouble;
        pthread_mutex_unlock(&w->lock);
    }
    const session *s = &w->session;
    w->in_reach = !trouble || !s->engine->is_shared || s->engine->has_refused(s->connection);
    w->recovery_due = clock_seconds() + recovery_interval;
    bool was_healthy = atomic_exchange(&w->healthy, !trouble);
    if (was_healthy != !trouble && w->options->on_health) {
        w->options->on_health(w->options->context, trouble);
    }
}

static void try_to_recover(writer *w) {
    if (w->healthy || clock_seconds() < w->recovery_due) return;
    fault trouble = w->trouble;
    set_health(w, w->session.engine->recover(w->session.connection) ? NULL : &trouble);
}

/* Over a network a failure gets a second try, on a new connection, before it counts: the old one
 * may have been dropped, or have lost a deadlock. */
static bool attempt(writer *w, bool (*work)(writer *w, void *context, fault *f), void *context) {
    fault trouble;
    if (work(w, context, &trouble)) return true;
    if (w->session.engine->is_shared) {
        w->outages++;
        if (work(w, context, &trouble)) return true;
    }
    set_health(w, &trouble);
    return false;
}

/* After a failure, for work that frees space. The room is taken back at once, before another
 * program can fill it. */
static bool attempt_with_room(writer *w, bool (*work)(writer *w, void *context, fault *f),
                              void *context) {
    if (!w->in_reach) return false;
    if (w->session.engine->make_room) w->session.engine->make_room(w->session.connection);
    bool worked = attempt(w, work, context);
    w->recovery_due = 0;
    return worked;
}

static bool frees_space(const ticket *batch) {
    while (batch && !batch->changes->frees_space) batch = batch->next;
    return batch != NULL;
}

static bool commit_batch(writer *w, void *batch, fault *f) {
    session *s = &w->session;
    bool durable = false, any = false;
    for (ticket *t = batch; t; t = t->next) {
        t->applied = w->healthy || (w->in_reach && t->changes->frees_space);
        any |= t->applied;
        durable |= t->applied && t->changes->durable;
    }
    if (!any) return true;
    s->engine->begin(s->connection, durable);
    for (ticket *t = batch; t; t = t->next) {
        for (change *c = t->changes; t->applied && c < t->changes + t->count; c++) {
            c->took_effect = false;
            c->apply(s, c);
        }
    }
    if (sql_commit(s, f)) return true;
    for (ticket *t = batch; t && s->engine->is_shared; t = t->next) {
        for (int i = 0; i < t->count; i++) t->changes[i].was_repeated = true;
    }
    return false;
}

static void settle(writer *w, ticket *batch) {
    bool committed = attempt(w, commit_batch, batch) ||
                     (frees_space(batch) && attempt_with_room(w, commit_batch, batch));
    for (ticket *t = batch, *next; t; t = next) {
        next = t->next;
        t->applied &= committed;
        if (!t->applied) *t->fault = w->trouble;
        for (change *c = t->changes; t->applied && c < t->changes + t->count; c++) {
            if (c->leaves_garbage) w->sweep_due = 0;
            if (c->took_effect && c->news != NEWS_NONE && w->options->on_news) {
                w->options->on_news(w->options->context, &c->job, c->news);
            }
        }
        sem_post(&t->settled);
    }
}

/* One short transaction. */
static bool sweep(writer *w, void *more, fault *f) {
    session *s = &w->session;
    s->engine->begin(s->connection, false);
    values_sweep(s, more);
    s->engine->shrink(s->connection, more);
    return sql_commit(s, f);
}

static void sweep_if_due(writer *w) {
    if (!w->in_reach || clock_seconds() < w->sweep_due) return;
    bool more = false;
    bool swept = attempt(w, sweep, &more) || attempt_with_room(w, sweep, &more);
    w->sweep_due = swept && more ? 0 : clock_seconds() + sweep_interval;
}

static bool read_news(writer *w, void *unused, fault *f) {
    (void)unused;
    return feed_read(&w->feed, &w->session, f);
}

static bool follows_news(const writer *w) {
    return w->session.engine->is_shared && w->in_reach;
}

static void notice_news(writer *w) {
    if (follows_news(w) && w->session.engine->has_news(w->session.connection)) w->news_due = 0;
}

static void read_news_if_due(writer *w) {
    notice_news(w);
    if (!follows_news(w) || clock_seconds() < w->news_due) return;
    attempt(w, read_news, NULL);
    w->news_due = clock_seconds() + news_interval;
}

static void sleep_until_needed(writer *w) {
    notice_news(w); /* what came along with a reply would not wake the poll */
    struct pollfd sources[] = {{w->bell, POLLIN}, {-1, POLLIN}};
    double due = w->in_reach ? w->sweep_due : INFINITY;
    if (!w->healthy) due = fmin(due, w->recovery_due);
    if (follows_news(w)) {
        due = fmin(due, w->news_due);
        sources[1].fd = w->session.engine->news_descriptor(w->session.connection);
    }
    poll(sources, 2, (int)ceil(1000 * fmax(0, due - clock_seconds())));
    eventfd_t rings;
    if (sources[0].revents) eventfd_read(w->bell, &rings);
}

static void *write_until_stopped(void *context) {
    writer *w = context;
    pthread_setname_np(pthread_self(), "writer");
    pthread_mutex_lock(&w->lock);
    while (w->first || !w->stopping) {
        ticket *batch = w->first;
        w->first = NULL;
        w->last = &w->first;
        pthread_mutex_unlock(&w->lock);
        try_to_recover(w);
        settle(w, batch);
        read_news_if_due(w);
        sweep_if_due(w);
        pthread_mutex_lock(&w->lock);
        if (w->first || w->stopping) continue;
        w->asleep = true;
        pthread_mutex_unlock(&w->lock);
        sleep_until_needed(w);
        pthread_mutex_lock(&w->lock);
        w->asleep = false;
    }
    pthread_mutex_unlock(&w->lock);
    return NULL;
}

static void free_writer(writer *w) {
    if (w->session.connection) w->session.engine->disconnect(w->session.connection);
    if (w->bell >= 0) close(w->bell);
    feed_free(&w->feed);
    free(w);
}

writer *writer_start(const store_engine *engine, database *d, const store_options *options,
                     fault *f) {
    writer *w = malloc(sizeof *w);
    if (!w) {
        fault_no_memory(f);
        return NULL;
    }
    *w = (writer){.options = options,
                  .session = {engine, engine->connect(d, true, f)},
                  .feed = {.options = options},
                  .bell = eventfd(0, EFD_CLOEXEC),
                  .healthy = true,
                  .in_reach = true,
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .last = &w->first};
    if (w->session.connection && (!engine->is_shared || read_news(w, NULL, f))) {
        if (w->bell >= 0 && pthread_create(&w->thread, NULL, write_until_stopped, w) == 0) return w;
        fault_no_memory(f);
    }
    free_writer(w);
    return NULL;
}

static void unlock_and_wake(writer *w) {
    bool asleep = w->asleep;
    w->asleep = false;
    pthread_mutex_unlock(&w->lock);
    if (asleep) eventfd_write(w->bell, 1);
}

bool writer_commit(writer *w, change *changes, int count, fault *f) {
    if (count == 0) return true;
    if (!writer_is_in_reach(w, f)) return false;
    ticket t = {.changes = changes, .count = count, .fault = f};
    sem_init(&t.settled, 0, 0);
    pthread_mutex_lock(&w->lock);
    *w->last = &t;
    w->last = &t.next;
    unlock_and_wake(w);
    while (sem_wait(&t.settled) != 0) continue;
    sem_destroy(&t.settled);
    return t.applied;
}

bool writer_is_shared(const writer *w) {
    return w->session.engine->is_shared;
}

bool writer_is_healthy(const writer *w) {
    return w->healthy;
}

bool writer_is_in_reach(writer *w, fault *f) {
    if (w->in_reach) return true;
    pthread_mutex_lock(&w->lock);
    *f = w->trouble;
    pthread_mutex_unlock(&w->lock);
    return false;
}

unsigned writer_outages(const writer *w) {
    return w->outages;
}

void writer_stop(writer *w) {
    if (!w) return;
    pthread_mutex_lock(&w->lock);
    w->stopping = true;
    unlock_and_wake(w);
    pthread_join(w->thread, NULL);
    free_writer(w);
}
