/* buffer.h: bytes that grow at the end. Start from {0}. Once an allocation has failed, further
 * writes do nothing, so check `failed` once, at the end. A NUL always follows the bytes. */
#pragma once

#include "core/base/fault.h"

#include <stddef.h>

typedef struct {
    char *data; /* from malloc; NULL until the first write */
    size_t size, capacity;
    bool failed;
} buffer;

/* Room for `size` more bytes, or NULL. Say with buffer_commit how many of them were written. */
char *buffer_reserve(buffer *b, size_t size);
void buffer_commit(buffer *b, size_t size);
void buffer_append(buffer *b, const void *bytes, size_t size);
void buffer_append_text(buffer *b, const char *text);
PRINTF_LIKE(2) void buffer_printf(buffer *b, const char *format, ...);
/* Frees the bytes and leaves the buffer as new. */
void buffer_free(buffer *b);
