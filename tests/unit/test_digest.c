#include "host/digest.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

static void expect_digest(struct gg_hasher *hasher, const char *expected)
{
    struct gg_digest digest = gg_hasher_finish(hasher);
    char text[2 * sizeof digest.bytes + 1];
    for (size_t i = 0; i < sizeof digest.bytes; i++)
        snprintf(text + 2 * i, 3, "%02x", digest.bytes[i]);
    assert_string_equal(text, expected);
}

static void matches_the_standards_example(void **state)
{
    (void)state;
    struct gg_hasher hasher;
    gg_hasher_init(&hasher);
    gg_hasher_add(&hasher, "abc", 3);
    struct gg_hasher copy = hasher;
    expect_digest(&hasher, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_int_equal(gg_hasher_finish_short(&copy), 0xba7816bf8f01cfea);
}

static void pads_every_length_however_it_arrives(void **state)
{
    (void)state;
    static const struct {
        size_t length;
        const char *digest;
    } runs_of_a[] = {
        {0, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
        {55, "9f4390f8d30c2dd92ec9f095b65e2b9ae9b0a925a5258e241c9f1e910f734318"},
        {56, "b35439a4ac6f0948b6d6f9e3c6af0f5f590ce20f1bde7090ef7970686ec6738a"},
        {63, "7d3e74a05d7db15bce4ad9ec0658ea98e3f06eeecf16b4c6fff2da457ddc2f34"},
        {64, "ffe054fe7ae0cb6dc65c3af9b61d5209f439851db43d0ba5997337df154668eb"},
        {65, "635361c48bb9eab14198e76ea8ab7f1a41685d6ad62aa9146d301d4f17eb0ae0"},
        {1000000, "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"},
    };
    char letters[200];
    memset(letters, 'a', sizeof letters);
    for (size_t i = 0; i < sizeof runs_of_a / sizeof *runs_of_a; i++) {
        for (size_t piece = 1; piece < sizeof letters; piece += 63) {
            struct gg_hasher hasher;
            gg_hasher_init(&hasher);
            size_t left = runs_of_a[i].length;
            for (; left > piece; left -= piece)
                gg_hasher_add(&hasher, letters, piece);
            gg_hasher_add(&hasher, letters, left);
            expect_digest(&hasher, runs_of_a[i].digest);
        }
    }
}

static uint64_t key_of(const char *first, const char *second)
{
    struct gg_hasher hasher;
    gg_hasher_init(&hasher);
    gg_hasher_add_string(&hasher, first);
    gg_hasher_add_string(&hasher, second);
    return gg_hasher_finish_short(&hasher);
}

static void keeps_strings_apart(void **state)
{
    (void)state;
    assert_int_not_equal(key_of("ab", "c"), key_of("a", "bc"));
    assert_int_equal(key_of(NULL, "c"), key_of("", "c"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_the_standards_example),
        cmocka_unit_test(pads_every_length_however_it_arrives),
        cmocka_unit_test(keeps_strings_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
