#include "host/clock.h"
#include "policy/core_use.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static double half_share_with(double busy_part, uint64_t pacing_ns)
{
    struct gg_core_use use = {0};
    uint64_t work_ns = (uint64_t)(busy_part * (double)(16 * GG_MS * 8));
    for (uint64_t turn = 1; turn <= 500; turn++)
        if (gg_core_use_add(&use, 16 * GG_MS, pacing_ns))
            gg_core_use_read(&use, turn * (work_ns + pacing_ns), 8);
    return gg_core_use_stretch(&use, 0.5);
}

static void idle_cores_earn_back_at_most_a_fifth(void **state)
{
    (void)state;
    assert_float_equal(half_share_with(0.9, 0), 0.5 / 0.9, 0.001);
    assert_float_equal(half_share_with(0.1, 0), 0.5 / 0.8, 0.001);
    assert_float_equal(half_share_with(3, 0), 0.5, 0.001);
}

static void pacing_is_not_the_programs_to_pay_for(void **state)
{
    (void)state;
    assert_float_equal(half_share_with(0.9, 4 * GG_MS), 0.5 / 0.9, 0.001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(idle_cores_earn_back_at_most_a_fifth),
        cmocka_unit_test(pacing_is_not_the_programs_to_pay_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
