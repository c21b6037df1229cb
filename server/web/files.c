#include "server/web/files.h"

#include <string.h>

static const struct {
    const char *extension, *media_type;
} media_types[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".json", "application/json"},
    {".svg", "image/svg+xml"},
};

const web_file *web_file_named(const char *name) {
    for (const web_file *file = web_files; file->name; file++) {
        if (!strcmp(file->name, name)) return file;
    }
    return NULL;
}

const char *web_file_media_type(const web_file *file) {
    const char *extension = strrchr(file->name, '.');
    for (size_t i = 0; extension && i < sizeof media_types / sizeof *media_types; i++) {
        if (!strcmp(extension, media_types[i].extension)) return media_types[i].media_type;
    }
    return "application/octet-stream";
}
