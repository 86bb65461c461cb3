#include "crc32c.h"

/* Castagnoli's polynomial (RFC 3720), with its bits reversed. */
#define POLYNOMIAL 0x82F63B78u

static uint32_t table[256];

__attribute__((constructor)) static void fill_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc & 1 ? crc >> 1 ^ POLYNOMIAL : crc >> 1;
        table[byte] = crc;
    }
}

uint32_t crc32c_extend(uint32_t crc, const uint8_t *data, size_t count) {
    crc = ~crc;
    while (count--)
        crc = table[(crc ^ *data++) & 0xFF] ^ crc >> 8;
    return ~crc;
}

uint32_t crc32c_value(const uint8_t *data, size_t count) {
    return crc32c_extend(0, data, count);
}
