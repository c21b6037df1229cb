/* intake.h: libmicrohttpd's callbacks. They check a request's sender, route, query and size, gather
 * its body and pass it to its handler. The context of both is the service. */
#pragma once

#include "server/http/exchange.h"

enum MHD_Result intake_request(void *context, struct MHD_Connection *connection, const char *path,
                               const char *method, const char *version, const char *data,
                               size_t *size, void **state);
void intake_completed(void *context, struct MHD_Connection *connection, void **state,
                      enum MHD_RequestTerminationCode why);
