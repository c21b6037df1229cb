#include "server/formats/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>

static bool starts_with(text_span text, const char *mark) {
    return strncmp(text.data, mark, strlen(mark)) == 0;
}

static bool convert(text_span bytes, const char *encoding, buffer *out, fault *f) {
    enum { MOST_GROWTH = 4 };
    size_t room = MOST_GROWTH * bytes.size, left = room;
    char *to = buffer_reserve(out, room), *from = (char *)bytes.data;
    if (!to) return fault_no_memory(f);
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        if (errno == ENOMEM) return fault_no_memory(f);
        return fault_invalid(f, "/encoding", "unknown encoding \"%.40s\"; try windows-1252",
                             encoding);
    }
    bool converted = iconv(converter, &from, &bytes.size, &to, &left) != (size_t)-1;
    iconv_close(converter);
    buffer_commit(out, room - left);
    if (converted) return true;
    fault_in_line(f, 0, 0, "the file is not %.40s text", encoding);
    return fault_place_in_text(f, out->data, to);
}

bool text_decode(text_span bytes, const char *encoding, buffer *storage, text_span *out, fault *f) {
    if (!encoding && (starts_with(bytes, "\xFF\xFE") || starts_with(bytes, "\xFE\xFF"))) {
        encoding = "UTF-16";
    }
    *out = bytes;
    if (encoding) {
        if (!convert(bytes, encoding, storage, f)) return false;
        *out = (text_span){storage->data, storage->size};
    }
    if (starts_with(*out, "\xEF\xBB\xBF")) *out = (text_span){out->data + 3, out->size - 3};
    return true;
}

int utf8_character_size(const char *text) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) return 1;
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8) return 0;
    int size = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7FU >> size);
    for (int i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80) return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    bool surrogate = code >= 0xD800 && code < 0xE000;
    return code >= least[size] && code <= 0x10FFFF && !surrogate ? size : 0;
}

bool utf8_is_valid(const char *text) {
    for (int size; *text; text += size) {
        size = utf8_character_size(text);
        if (size == 0) return false;
    }
    return true;
}

bool fault_place_in_text(fault *f, const char *text, const char *at) {
    f->line = f->column = 1;
    for (; text < at; text++) {
        if (*text == '\n' || (*text == '\r' && text[1] != '\n')) {
            f->line++;
            f->column = 1;
        } else if ((*text & 0xC0) != 0x80) {
            f->column++;
        }
    }
    return false;
}
