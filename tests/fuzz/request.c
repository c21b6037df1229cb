/* Whole JSON jobs. Most changes keep the text JSON, and take their fields from the schemas. */
#include "core/base/rng.h"
#include "server/jobs/job.h"
#include "tests/fuzz/support/whole_job.h"

#include <string.h>

static const char ODD_VALUES[] =
    "[0, 1, 2, 3, 4, 5, 7, 8, 16, 17, 33, 65, 1000, -1, 0.5, 0.999999, -2.5, 1e-9, 1e-300, 5e-324,"
    " 1e9, 1e18, 1e300, -1e308, 2147483647, 2147483648, 9007199254740991,"
    " true, false, null, \"\", \"a\", \"x\", \"0\", \"energy\", \"x^2\", \"normal(0, 1)\","
    " [], [[]], [0], [1, 0], [[0, 1]], [\"a\"], {}, {\"x\": 1}, {\"x\": \"energy\"}]";
enum { ODD_NUMBERS = 27 }; /* which come first */

static json_t *odd_values, *field_tables;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    try_job((char[]){""}, bytes, size);
    return 0;
}

static json_t *any_item(const json_t *list, rng *r) {
    size_t count = json_array_size(list);
    return count ? json_array_get(list, (size_t)rng_below(r, (int32_t)count)) : NULL;
}

static const char *any_key(json_t *object, rng *r) {
    void *field = json_object_iter(object);
    for (int i = field ? rng_below(r, (int32_t)json_object_size(object)) : 0; i > 0; i--) {
        field = json_object_iter_next(object, field);
    }
    return json_object_iter_key(field);
}

/* Appends every list and object in the tree. */
static void gather_containers(json_t *tree, json_t *out) {
    const char *key;
    json_t *child;
    if (json_is_array(tree) || json_is_object(tree)) json_array_append(out, tree);
    json_object_foreach(tree, key, child) gather_containers(child, out);
    for (size_t i = 0; i < json_array_size(tree); i++) {
        gather_containers(json_array_get(tree, i), out);
    }
}

static void read_schemas(void) {
    json_t *schemas = job_schemas(), *parts = json_array(), *schema;
    const char *name;
    json_object_foreach(schemas, name, schema) {
        if (!strstr(name, "Result")) gather_containers(schema, parts);
    }
    field_tables = json_array();
    for (size_t i = 0; i < json_array_size(parts); i++) {
        json_array_append(field_tables, json_object_get(json_array_get(parts, i), "properties"));
    }
    odd_values = json_loads(ODD_VALUES, 0, NULL);
    json_decref(parts);
    json_decref(schemas);
}

/* The schemas of the fields that this object could have, going by those that it has; or NULL. */
static json_t *fields_for(json_t *object, rng *r) {
    json_t *chosen = NULL, *value;
    for (size_t i = 0, seen = 0; i < json_array_size(field_tables); i++) {
        json_t *table = json_array_get(field_tables, i);
        const char *key;
        bool fits = true;
        json_object_foreach(object, key, value) fits = fits && json_object_get(table, key);
        if (fits && rng_below(r, (int32_t)++seen) == 0) chosen = table;
    }
    return chosen;
}

static json_t *value_for(const json_t *schema, rng *r) {
    json_t *choice = any_item(json_object_get(schema, "enum"), r);
    if (!choice && rng_below(r, 3)) choice = json_array_get(odd_values, rng_below(r, ODD_NUMBERS));
    return json_deep_copy(choice ? choice : any_item(odd_values, r));
}

static void change_object(json_t *object, rng *r) {
    json_t *fields = fields_for(object, r);
    const char *key = any_key(fields && rng_below(r, 3) ? fields : object, r);
    if (!key) return;
    if (rng_below(r, 6) == 0) {
        json_object_del(object, key);
    } else {
        json_object_set_new(object, key, value_for(json_object_get(fields, key), r));
    }
}

static void change_list(json_t *list, rng *r) {
    size_t at = (size_t)rng_below(r, (int32_t)json_array_size(list) + 1);
    switch (rng_below(r, 4)) {
    case 0: json_array_remove(list, at); break;
    case 1: json_array_insert_new(list, at, json_deep_copy(any_item(list, r))); break;
    default: json_array_set_new(list, at, value_for(NULL, r));
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    if (!field_tables) read_schemas();
    rng r = rng_new(seed, 0);
    json_t *job = rng_below(&r, 4) ? json_loadb((const char *)bytes, size, 0, NULL) : NULL;
    if (!job) return LLVMFuzzerMutate(bytes, size, room);
    json_t *parts = json_array();
    gather_containers(job, parts);
    json_t *part = rng_below(&r, 3) ? any_item(parts, &r) : job;
    (json_is_object(part) ? change_object : change_list)(part, &r);
    size_t changed = json_dumpb(job, (char *)bytes, room, JSON_COMPACT);
    json_decref(parts);
    json_decref(job);
    return changed < room ? changed : room;
}
