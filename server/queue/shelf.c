#include "server/queue/shelf.h"

#include <string.h>

enum { SHELF_BYTES = 256 << 20 };

void shelf_init(shelf *s, size_t room) {
    *s = (shelf){PTHREAD_MUTEX_INITIALIZER, .room = room < SHELF_BYTES ? room : SHELF_BYTES};
}

void shelf_put(shelf *s, const char *id, job_plan *plan) {
    size_t bytes = job_plan_facts(plan)->plan_bytes;
    pthread_mutex_lock(&s->lock);
    for (int i = 0; i < SHELF_PLACES && plan && s->bytes + bytes <= s->room; i++) {
        if (s->places[i].plan) continue;
        memcpy(s->places[i].id, id, JOB_ID_SIZE);
        s->places[i].plan = plan;
        s->bytes += bytes;
        plan = NULL;
    }
    pthread_mutex_unlock(&s->lock);
    job_plan_free(plan);
}

job_plan *shelf_take(shelf *s, const char *id) {
    job_plan *plan = NULL;
    pthread_mutex_lock(&s->lock);
    for (int i = 0; i < SHELF_PLACES && !plan; i++) {
        if (!s->places[i].plan || strcmp(s->places[i].id, id) != 0) continue;
        plan = s->places[i].plan;
        s->places[i].plan = NULL;
        s->bytes -= job_plan_facts(plan)->plan_bytes;
    }
    pthread_mutex_unlock(&s->lock);
    return plan;
}

void shelf_clear(shelf *s) {
    pthread_mutex_lock(&s->lock);
    for (int i = 0; i < SHELF_PLACES; i++) {
        job_plan_free(s->places[i].plan);
        s->places[i].plan = NULL;
    }
    s->bytes = 0;
    pthread_mutex_unlock(&s->lock);
}
