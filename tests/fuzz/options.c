/* Options as text, as in a query or on a command line. The input is one query, which is read as
 * that of the other routes, as CmdStan's arguments, and then as all that there is to a job. */
#include "server/cli/cmdstan/arguments.h"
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

static void try_as_cmdstan_arguments(char *text) {
    char *words[MOST_CMDSTAN_ARGUMENTS];
    int count = 0;
    while (text && count < MOST_CMDSTAN_ARGUMENTS) words[count++] = strsep(&text, "&");
    cmdstan_arguments arguments = {0};
    fault f = {0};
    SCOPED_BUFFER(header);
    if (cmdstan_arguments_read(count, words, &arguments, &f)) {
        cmdstan_list_ignored(&arguments, &header);
        cmdstan_repeat(&arguments, true, "# ", &header);
        cmdstan_repeat(&arguments, false, "# ", &header);
    } else {
        require_clear_fault(&f);
    }
}

static void try_as_job(char *text) {
    try_job(text, "{}", 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    void (*const readers[])(char *) = {try_as_route_query, try_as_cmdstan_arguments, try_as_job};
    for (size_t i = 0; i < sizeof readers / sizeof *readers; i++) {
        char *text = text_copy(bytes, size);
        readers[i](text);
        free(text);
    }
    return 0;
}
