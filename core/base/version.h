/* version.h: the version of the program. */
#pragma once

#define ANNEALD_VERSION "0.1.0"
