#include "host/clock.h"
#include "policy/core_use.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static double half_share_with_cores_busy(double part)
{
    struct gg_core_use use = {0};
    for (uint64_t turn = 1; turn <= 500; turn++)
        if (gg_core_use_add(&use, 16 * GG_MS))
            gg_core_use_read(&use, (uint64_t)(part * (double)(turn * 8 * 16 * GG_MS)), 8);
    return gg_core_use_stretch(&use, 0.5);
}

static void idle_cores_earn_back_at_most_a_fifth(void **state)
{
    (void)state;
    assert_float_equal(half_share_with_cores_busy(0.9), 0.5 / 0.9, 0.001);
    assert_float_equal(half_share_with_cores_busy(0.1), 0.5 / 0.8, 0.001);
    assert_float_equal(half_share_with_cores_busy(3), 0.5, 0.001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(idle_cores_earn_back_at_most_a_fifth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
