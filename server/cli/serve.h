/* serve.h: the command `anneald serve`. */
#pragma once

/* argv[0] is "serve". Returns the exit status once a signal has stopped the daemon. */
int serve_main(int argc, char **argv);
