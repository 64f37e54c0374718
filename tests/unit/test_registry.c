#include "interpose/registry.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static struct gg_registry registry, another, in_other_row = {.peek_row = 1};
static char handles[2000];
static unsigned destroyed;

static void destroy(struct gg_record *record)
{
    (void)record;
    destroyed++;
}

static struct gg_record *listed_in(struct gg_registry *list, const void *handle)
{
    struct gg_record *record = malloc(sizeof *record);
    gg_record_init(record, handle, destroy);
    assert_true(gg_registry_add(list, record));
    gg_record_unref(record);
    return record;
}

static void a_peek_keeps_the_memory_and_delays_no_release(void **state)
{
    (void)state;
    struct gg_record *record = listed_in(&registry, handles);
    assert_ptr_equal(gg_registry_peek(&registry, handles), record);
    assert_null(gg_registry_peek(&another, handles));
    destroyed = 0;
    gg_registry_drop(&registry, handles);
    assert_int_equal(destroyed, 1);
    assert_int_equal(record->keepers, 1);
    assert_null(gg_registry_peek(&registry, handles));
}

static void peeks_follow_reused_and_colliding_handles(void **state)
{
    (void)state;
    static struct gg_record *records[sizeof handles];
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < sizeof handles; i++) {
            gg_registry_peek(&registry, handles + i);
            records[i] = listed_in(&registry, handles + i);
            assert_ptr_equal(gg_registry_peek(&registry, handles + i), records[i]);
        }
        for (size_t i = 0; i < sizeof handles; i++)
            assert_ptr_equal(gg_registry_peek(&registry, handles + i), records[i]);
    }
}

static void peeks_in_another_row_displace_nothing(void **state)
{
    (void)state;
    struct gg_record *record = listed_in(&registry, handles);
    gg_registry_peek(&registry, handles);
    for (size_t i = 0; i < sizeof handles; i++) {
        listed_in(&in_other_row, handles + i);
        assert_non_null(gg_registry_peek(&in_other_row, handles + i));
    }
    assert_int_equal(record->keepers, 2);
}

static void *peek(void *handle)
{
    return gg_registry_peek(&registry, handle);
}

static void a_thread_lets_go_as_it_ends(void **state)
{
    (void)state;
    struct gg_record *record = listed_in(&registry, handles);
    pthread_t thread;
    void *found;
    assert_int_equal(pthread_create(&thread, NULL, peek, handles), 0);
    assert_int_equal(pthread_join(thread, &found), 0);
    assert_ptr_equal(found, record);
    assert_int_equal(record->keepers, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_peek_keeps_the_memory_and_delays_no_release),
        cmocka_unit_test(peeks_follow_reused_and_colliding_handles),
        cmocka_unit_test(peeks_in_another_row_displace_nothing),
        cmocka_unit_test(a_thread_lets_go_as_it_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
