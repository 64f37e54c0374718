/* Prints a digest of a two-dimensional transform by clFFT, and of its inverse. */
#include "tests/apps/caller.h"

#include <clFFT.h>

enum { SIDE = 128, FLOATS = 2 * SIDE * SIDE };

static void transform(struct device device, clfftPlanHandle plan, clfftDirection direction,
                      cl_mem data)
{
    OK(clfftEnqueueTransform(plan, direction, 1, &device.queue, 0, NULL, NULL, &data, NULL, NULL));
    print_digest(device, direction == CLFFT_FORWARD ? "forward" : "backward", data, FLOATS);
}

int main(void)
{
    struct device device = open_device();
    clfftSetupData setup;
    OK(clfftInitSetupData(&setup));
    OK(clfftSetup(&setup));
    clfftPlanHandle plan;
    OK(clfftCreateDefaultPlan(&plan, device.context, CLFFT_2D, (size_t[]){SIDE, SIDE}));
    OK(clfftBakePlan(plan, 1, &device.queue, NULL, NULL));

    cl_mem data = seeded_floats(device, FLOATS, 1);
    transform(device, plan, CLFFT_FORWARD, data);
    transform(device, plan, CLFFT_BACKWARD, data);
    OK(clfftDestroyPlan(&plan));
    OK(clfftTeardown());
    return 0;
}
