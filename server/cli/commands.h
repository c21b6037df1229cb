/* commands.h: the commands of the program. Each takes the arguments from its own name on, and
 * returns the exit code. */
#pragma once

enum { EXIT_BAD_INPUT = 2 };

int run_command(int argc, char **argv);
