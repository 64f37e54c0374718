/* SHA-256 as in FIPS 180-4, whose names the working variables keep. */
#include "host/digest.h"

#include <string.h>

enum { BLOCK_SIZE = 64, LENGTH_SIZE = 8, ROUNDS = 64 };

static const uint32_t round_constants[ROUNDS] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

static uint32_t rotate(uint32_t word, unsigned bits)
{
    return word >> bits | word << (32 - bits);
}

static void make_schedule(uint32_t w[ROUNDS], const uint8_t *block)
{
    for (int t = 0; t < 16; t++, block += 4)
        w[t] = (uint32_t)block[0] << 24 | (uint32_t)block[1] << 16 | (uint32_t)block[2] << 8 |
               block[3];
    for (int t = 16; t < ROUNDS; t++) {
        uint32_t sigma0 = rotate(w[t - 15], 7) ^ rotate(w[t - 15], 18) ^ w[t - 15] >> 3;
        uint32_t sigma1 = rotate(w[t - 2], 17) ^ rotate(w[t - 2], 19) ^ w[t - 2] >> 10;
        w[t] = w[t - 16] + sigma0 + w[t - 7] + sigma1;
    }
}

static void add_block(uint32_t state[8], const uint8_t *block)
{
    uint32_t w[ROUNDS];
    make_schedule(w, block);

    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (int t = 0; t < ROUNDS; t++) {
        uint32_t t1 = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) +
                      round_constants[t] + w[t];
        uint32_t t2 =
            (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g;
        g = f;
        f = e;
        e = d + t1;
        d = c;
        c = b;
        b = a;
        a = t1 + t2;
    }
    const uint32_t added[8] = {a, b, c, d, e, f, g, h};
    for (int i = 0; i < 8; i++)
        state[i] += added[i];
}

void gg_hasher_init(struct gg_hasher *hasher)
{
    *hasher = (struct gg_hasher){.state = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                           0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};
}

void gg_hasher_add(struct gg_hasher *hasher, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    while (size > 0) {
        size_t held = hasher->length % BLOCK_SIZE;
        size_t taken = size < BLOCK_SIZE - held ? size : BLOCK_SIZE - held;
        memcpy(hasher->block + held, bytes, taken);
        if (held + taken == BLOCK_SIZE)
            add_block(hasher->state, hasher->block);
        hasher->length += taken;
        bytes += taken;
        size -= taken;
    }
}

void gg_hasher_add_string(struct gg_hasher *hasher, const char *text)
{
    if (!text)
        text = "";
    gg_hasher_add(hasher, text, strlen(text) + 1);
}

struct gg_digest gg_hasher_finish(struct gg_hasher *hasher)
{
    static const uint8_t padding[BLOCK_SIZE] = {0x80};
    uint8_t bit_count[LENGTH_SIZE];
    for (int i = 0; i < LENGTH_SIZE; i++)
        bit_count[i] = (uint8_t)(hasher->length * 8 >> (56 - 8 * i));
    gg_hasher_add(hasher, padding, BLOCK_SIZE - (hasher->length + LENGTH_SIZE) % BLOCK_SIZE);
    gg_hasher_add(hasher, bit_count, LENGTH_SIZE);

    struct gg_digest digest;
    for (size_t i = 0; i < sizeof digest.bytes; i++)
        digest.bytes[i] = (uint8_t)(hasher->state[i / 4] >> (24 - 8 * (i % 4)));
    return digest;
}

uint64_t gg_hasher_finish_short(struct gg_hasher *hasher)
{
    struct gg_digest digest = gg_hasher_finish(hasher);
    uint64_t key = 0;
    for (size_t i = 0; i < sizeof key; i++)
        key = key << 8 | digest.bytes[i];
    return key;
}
