/* intern.h: a hash table that numbers distinct keys from 0, in order of arrival. */
#pragma once

#include "core/language/scratch.h"

/* Start from {.memory = m}. */
typedef struct {
    scratch *memory;
    struct interned_key {
        uint64_t key;
        int32_t number; /* counted from 1; 0 marks an empty entry */
    } * table;
    int32_t count, capacity;
} intern_table;

int32_t intern_key(intern_table *n, uint64_t key);

/* The same for names, which it borrows. Start from {.hashes.memory = m}. */
typedef struct {
    intern_table hashes;
    LIST_OF(const char *) names;
} name_table;

int32_t intern_name(name_table *n, const char *name);
