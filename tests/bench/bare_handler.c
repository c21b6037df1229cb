/* The least that libmicrohttpd can do for a poll: one fixed reply to every request. It prints its
 * port, and serves on loopback until its standard input closes. */
#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdio.h>

static enum MHD_Result answer(void *response, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *data,
                              size_t *size, void **state) {
    (void)path, (void)method, (void)version, (void)data, (void)size;
    if (*state) return MHD_queue_response(connection, MHD_HTTP_OK, response);
    *state = connection; /* a reply in the first call would close the connection */
    return MHD_YES;
}

int main(void) {
    static char body[] = "{\"status\":\"ok\"}";
    struct MHD_Response *response =
        MHD_create_response_from_buffer(sizeof body - 1, body, MHD_RESPMEM_PERSISTENT);
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct MHD_Daemon *daemon =
        MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, answer, response,
                         MHD_OPTION_SOCK_ADDR, &loopback, MHD_OPTION_END);
    if (!response || !daemon) return 1;
    printf("%d\n", MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    fflush(stdout);
    while (getchar() != EOF) continue;
    MHD_stop_daemon(daemon);
    MHD_destroy_response(response);
    return 0;
}
