/* target.h: what a libFuzzer target defines, and how it reports a finding. */
#pragma once

#include "core/base/buffer.h"

#include <jansson.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

/* Aborts unless `holds`, which makes libFuzzer save the input. */
#define REQUIRE(holds) ((holds) ? (void)0 : report_finding(#holds, __FILE__, __LINE__))
_Noreturn void report_finding(const char *claim, const char *file, int line);

/* A copy with a NUL after it and no slack, so that reading further is caught. From malloc. */
char *text_copy(const void *bytes, size_t size);
/* The tree of a text that must be strict JSON. Every number is a real. A new reference. */
json_t *require_json(const buffer *text);
/* A fault has a kind, a code and a message, and its place is well formed. */
void require_clear_fault(const fault *f);
