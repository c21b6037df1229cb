/* Options as text, as in a query or on a command line. The input is one query, which is read as
 * that of the other routes, and then as all that there is to a job. */
#include "server/http/query.h"
#include "tests/fuzz/support/whole_job.h"

#include <stdlib.h>
#include <string.h>

static void try_as_route_query(char *text) {
    query q = {0};
    for (char *value; (value = strsep(&text, "&"));) {
        char *key = strsep(&value, "=");
        fault f = {0};
        if (!query_add(&q, TAKES(QUERY_KEYS) - 1, key, value ? value : "", &f)) {
            require_clear_fault(&f);
        }
    }
    char id[JOB_ID_SIZE];
    for (const char *ids = q.text[QUERY_IDS]; ids && query_next_id(&ids, id);) {
        REQUIRE(strspn(id, "0123456789abcdef") == JOB_ID_LENGTH);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *first = text_copy(bytes, size), *second = text_copy(bytes, size);
    try_as_route_query(first);
    try_job(second, "{}", 2);
    free(first);
    free(second);
    return 0;
}
