#include "server/http/event.h"

#include "server/http/documents.h"

event status_event(const job_record *job, bool deleted) {
    return (event){job, deleted ? EVENT_DELETED : job_has_ended(job) ? EVENT_DONE : EVENT_STATUS};
}

void write_event(event *e) {
    static const char *const names[] = {"status", "progress", "done", "deleted"};
    buffer_printf(&e->text, "event: %s\n%sdata: ", names[e->kind],
                  e->kind == EVENT_DONE ? "id: " DONE_EVENT_ID "\n" : "");
    if (e->kind == EVENT_DELETED) {
        buffer_printf(&e->text, "{\"id\":\"%s\"}", e->job->id);
    } else {
        write_job(&(json_writer){.out = &e->text}, e->job);
    }
    buffer_append_text(&e->text, "\n\n");
}
