/* listener.h: the listening socket. */
#pragma once

#include "core/base/fault.h"

typedef struct {
    int socket;
    bool is_loopback;
    char url[96]; /* with the port that was really bound */
} listener;

bool listener_open(listener *l, const char *host, int port, fault *f);
