#include "core/language/intern.h"

#include <string.h>

static struct interned_key *place_of(const intern_table *n, uint64_t key) {
    uint32_t at = (key ^ key >> 31) * 0x9e3779b97f4a7c15 >> 32;
    for (;; at++) {
        struct interned_key *entry = &n->table[at & (n->capacity - 1)];
        if (!entry->number || entry->key == key) return entry;
    }
}

int32_t intern_key(intern_table *n, uint64_t key) {
    if (2 * n->count >= n->capacity) {
        intern_table old = *n;
        n->capacity = old.capacity ? 4 * old.capacity : 64;
        n->table = SCRATCH_ZEROS(n->memory, struct interned_key, n->capacity);
        for (int32_t k = 0; k < old.capacity; k++) {
            if (old.table[k].number) *place_of(n, old.table[k].key) = old.table[k];
        }
    }
    struct interned_key *entry = place_of(n, key);
    if (!entry->number) *entry = (struct interned_key){key, ++n->count};
    return entry->number - 1;
}

int32_t intern_name(name_table *n, const char *name) {
    /* FNV-1a. It starts from an address, so that names cannot be chosen to collide. */
    uint64_t hash = (uintptr_t)n->hashes.memory;
    for (const char *c = name; *c; c++) hash = (hash ^ (unsigned char)*c) * 0x100000001b3;
    for (;; hash++) {
        int32_t number = intern_key(&n->hashes, hash);
        if (number == n->names.count) LIST_ADD(n->hashes.memory, n->names, name);
        if (strcmp(n->names.at[number], name) == 0) return number;
    }
}
