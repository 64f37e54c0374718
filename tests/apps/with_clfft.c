/* Prints a digest of a two-dimensional transform by clFFT, and of its inverse. */
#include "tests/apps/caller.h"

#include <clFFT.h>

enum { SIDE = 128, FLOATS = 2 * SIDE * SIDE };

static void transform(struct session session, clfftPlanHandle plan, clfftDirection direction,
                      cl_mem data)
{
    OK(clfftEnqueueTransform(plan, direction, 1, &session.queue, 0, NULL, NULL, &data, NULL, NULL));
    print_digest(session, direction == CLFFT_FORWARD ? "forward" : "backward", data, FLOATS);
}

int main(void)
{
    struct session session = open_session();
    clfftSetupData setup;
    OK(clfftInitSetupData(&setup));
    OK(clfftSetup(&setup));
    clfftPlanHandle plan;
    OK(clfftCreateDefaultPlan(&plan, session.context, CLFFT_2D, (size_t[]){SIDE, SIDE}));
    OK(clfftBakePlan(plan, 1, &session.queue, NULL, NULL));

    cl_mem data = seeded_floats(session, FLOATS, 1);
    transform(session, plan, CLFFT_FORWARD, data);
    transform(session, plan, CLFFT_BACKWARD, data);
    OK(clfftDestroyPlan(&plan));
    OK(clfftTeardown());
    return 0;
}
