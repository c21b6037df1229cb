/* Users' files, as whole jobs. The first line of an input is the query, which names the format. */
#include "tests/fuzz/support/whole_job.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    try_submission(bytes, size);
    return 0;
}
