#include "server/formats/id_list.h"

#include "server/formats/text.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_SLOT_COUNT = 64 };

/* Open addressing, at most half full. A slot has 96 bits of its key's hash in place of the key,
 * which saves two cache misses. Among 2^31 keys, two have the same with a chance of 2^-35. */
typedef struct id_slot {
    uint32_t hash[3];
    int32_t number; /* the position plus 1; 0 in a free slot */
} id_slot;

/* The slot with this hash, or the free one where it belongs. */
static id_slot *slot_for(const id_list *ids, const uint32_t hash[3]) {
    for (size_t i = hash[0];; i++) {
        id_slot *slot = &ids->slots[i & (ids->slot_count - 1)];
        if (slot->number == 0 || memcmp(slot->hash, hash, sizeof slot->hash) == 0) return slot;
    }
}

/* A slot for the name, with no number yet. */
static id_slot hashed(const id_list *ids, const char *name) {
    composed_text room;
    const char *key = ids->composes ? text_composed(name, &room) : name;
    unsigned char hash[crypto_shorthash_siphashx24_BYTES];
    crypto_shorthash_siphashx24(hash, (const unsigned char *)key, strlen(key), ids->hash_key);
    id_slot slot = {0};
    memcpy(slot.hash, hash, sizeof slot.hash);
    return slot;
}

static bool grow(id_list *ids) {
    id_slot *old = ids->slots;
    size_t old_count = ids->slot_count, count = old ? 2 * old_count : FIRST_SLOT_COUNT;
    id_slot *slots = calloc(count, sizeof *slots);
    if (!slots) return false;
    ids->slots = slots;
    ids->slot_count = count;
    /* SipHash with a random key, so that chosen names cannot force collisions. */
    if (!old) crypto_shorthash_keygen(ids->hash_key);
    for (size_t i = 0; old && i < old_count; i++) {
        if (old[i].number) *slot_for(ids, old[i].hash) = old[i];
    }
    free(old);
    return true;
}

int32_t id_list_add(id_list *ids, const char *name) {
    if (2 * (size_t)ids->count >= ids->slot_count && !grow(ids)) return -1;
    id_slot added = hashed(ids, name), *slot = slot_for(ids, added.hash);
    if (slot->number == 0) {
        buffer_append(&ids->offsets, &ids->text.size, sizeof ids->text.size);
        buffer_append(&ids->text, name, strlen(name) + 1);
        if (ids->offsets.failed || ids->text.failed) return -1;
        added.number = ++ids->count;
        *slot = added;
    }
    return slot->number - 1;
}

int32_t id_list_find(const id_list *ids, const char *name) {
    id_slot sought = hashed(ids, name);
    return ids->count ? slot_for(ids, sought.hash)->number - 1 : -1;
}

const char *id_list_name(const id_list *ids, int32_t position) {
    return ids->text.data + ((const size_t *)ids->offsets.data)[position];
}

bool id_list_add_new(id_list *ids, const char *name, const char *item, fault *f) {
    int32_t next = ids->count;
    ids->composes = true;
    if (!*name) return fault_invalid(f, "", "%s %d has an empty id", item, next);
    if (!text_is_utf8(name)) {
        return fault_invalid(f, "",
                             "the id of %s %d is not UTF-8 text; save the file as UTF-8, or name "
                             "its encoding, such as encoding=windows-1252",
                             item, next);
    }
    int32_t position = id_list_add(ids, name);
    if (position < 0) return fault_no_memory(f);
    if (position == next) return true;
    return fault_invalid(f, "", "the id \"%.60s\" is repeated: %ss %d and %d both have it", name,
                         item, position, next);
}

const char *id_list_describe(const id_list *ids, const char *item, int32_t position,
                             char text[ID_DESCRIPTION_SIZE]) {
    if (position < ids->count) {
        snprintf(text, ID_DESCRIPTION_SIZE, "%s %d (\"%.40s\")", item, position,
                 id_list_name(ids, position));
    } else {
        snprintf(text, ID_DESCRIPTION_SIZE, "%s %d", item, position);
    }
    return text;
}

size_t id_list_bytes(const id_list *ids) {
    return ids->text.size + ids->offsets.size + ids->slot_count * sizeof(id_slot);
}

void id_list_free(id_list *ids) {
    buffer_free(&ids->text);
    buffer_free(&ids->offsets);
    free(ids->slots);
    *ids = (id_list){0};
}
