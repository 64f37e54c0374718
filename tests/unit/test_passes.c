#include "policy/passes.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const struct gg_device devices[2];

static struct gg_launch granted_launch(uint64_t kernel_id)
{
    struct gg_launch launch = {.device = devices,
                               .kernel_id = kernel_id,
                               .dims = 2,
                               .global = {4096, 8, 1},
                               .local = {64, 1, 1},
                               .estimate = {.known = true, .ns = 2500}};
    gg_arguments_add(&launch.arguments, &(int){100}, sizeof(int));
    gg_pass_grant(gg_pass_key(&launch), &launch);
    return launch;
}

static enum gg_pass use(struct gg_launch *launch)
{
    return gg_pass_use(gg_pass_key(launch), launch);
}

static void a_pass_expires_once(void **state)
{
    (void)state;
    struct gg_launch launch = granted_launch(1);
    for (int i = 0; i < GG_PASS_USES; i++)
        assert_int_equal(use(&launch), GG_PASSED);
    assert_int_equal(launch.reason, GG_SHORT);
    assert_int_equal(launch.estimate.ns, 3000);
    assert_int_equal(use(&launch), GG_PASS_EXPIRED);
    assert_int_equal(use(&launch), GG_NO_PASS);
}

static void a_pass_admits_no_other_launch(void **state)
{
    (void)state;
    struct gg_launch launch = granted_launch(2);
    for (int change = 0; change < 5; change++) {
        struct gg_launch other = launch;
        other.kernel_id += change == 0;
        other.device += change == 1;
        other.global[1] += change == 2;
        other.local[0] += change == 3;
        other.arguments.magnitudes[0] += change == 4;
        assert_int_equal(use(&other), GG_NO_PASS);
    }
    assert_int_equal(use(&launch), GG_PASSED);
}

static void a_grant_does_not_outlive_a_revocation_that_it_raced(void **state)
{
    (void)state;
    struct gg_launch launch = granted_launch(3);
    uint64_t key = gg_pass_key(&launch);
    gg_passes_revoke();
    gg_pass_grant(key, &launch);
    assert_int_equal(use(&launch), GG_NO_PASS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pass_expires_once),
        cmocka_unit_test(a_pass_admits_no_other_launch),
        cmocka_unit_test(a_grant_does_not_outlive_a_revocation_that_it_raced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
