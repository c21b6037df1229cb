/* The dashboard's static files. They hold no data, so they need no token. */
#include "server/http/gzip.h"
#include "server/http/routes.h"
#include "server/web/files.h"

#include <string.h>

static const char policy[] = "default-src 'none'; script-src 'self'; style-src 'self'; "
                             "img-src 'self'; connect-src 'self'; base-uri 'none'; "
                             "form-action 'none'; frame-ancestors 'none'";

static bool show_file(exchange *x, const char *name, fault *f) {
    const web_file *file = web_file_named(name);
    if (!file) {
        return fault_raise(f, FAULT_NOT_FOUND, "not_found", "the dashboard has no such file");
    }
    reply_header(x, "Content-Security-Policy", "%s", policy);
    reply_header(x, "Referrer-Policy", "no-referrer");
    /* Checked at each use, so that a new binary is never driven by old scripts. */
    reply_header(x, "Cache-Control", "no-cache");
    reply_header(x, "ETag", "W/\"%s\"", file->tag); /* weak, as it may be compressed */
    const char *known = exchange_header(x, "If-None-Match");
    if (known && strstr(known, file->tag)) {
        x->varies_by_encoding = file->size >= GZIP_FROM_BYTES;
        return reply_with(x, 304, NULL);
    }
    buffer_append(&x->reply, file->bytes, file->size);
    return reply_with(x, 200, web_file_media_type(file));
}

bool show_dashboard(exchange *x, fault *f) {
    return show_file(x, "index.html", f);
}

bool show_web_file(exchange *x, fault *f) {
    return show_file(x, x->path + strlen("/web/"), f);
}
