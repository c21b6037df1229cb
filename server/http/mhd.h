/* mhd.h: libmicrohttpd, loaded when the daemon starts. It brings GnuTLS and eight more libraries,
 * so linking it would double the time that `anneald run` takes to start. */
#pragma once

#include "core/base/shared_library.h"

#include <microhttpd.h>

/* To use another function, add it here. */
#define MHD_FUNCTIONS(X)                 \
    X(MHD_add_response_header)           \
    X(MHD_create_response_from_buffer)   \
    X(MHD_create_response_from_callback) \
    X(MHD_destroy_response)              \
    X(MHD_get_connection_info)           \
    X(MHD_get_connection_values_n)       \
    X(MHD_get_reason_phrase_for)         \
    X(MHD_lookup_connection_value)       \
    X(MHD_queue_response)                \
    X(MHD_resume_connection)             \
    X(MHD_start_daemon)                  \
    X(MHD_stop_daemon)                   \
    X(MHD_suspend_connection)

typedef struct {
    MHD_FUNCTIONS(SHARED_FUNCTION)
} mhd_functions;

/* Call before any thread that uses it starts. Fails if the library is not installed. */
bool mhd_load(fault *f);
/* Only once mhd_load has succeeded: mhd()->MHD_queue_response(...). */
const mhd_functions *mhd(void);
