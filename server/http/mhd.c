#include "server/http/mhd.h"

static mhd_functions functions;

bool mhd_load(fault *f) {
    *f = (fault){0};
    if (!shared_library_load("libmicrohttpd.so.12", f)) return false;
#define MHD_FIND(name) SHARED_FIND(functions, name, f);
    MHD_FUNCTIONS(MHD_FIND)
    return !f->kind;
}

const mhd_functions *mhd(void) {
    return &functions;
}
