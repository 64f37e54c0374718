/* `gemm SIDE` multiplies two square matrices with CLBlast, once. It prints a digest of the product,
 * and on stderr the seconds from the call to its end. */
#include "tests/apps/caller.h"

#include <clblast_c.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    size_t side = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    require("usage: gemm SIDE", side > 0);
    struct session session = open_session();
    cl_mem a = seeded_floats(session, side * side, 1), b = seeded_floats(session, side * side, 2),
           c = seeded_floats(session, side * side, 3);

    double start = now();
    OK(CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, side, side, side,
                    1, a, 0, side, b, 0, side, 1, c, 0, side, &session.queue, NULL));
    OK(clFinish(session.queue));
    fprintf(stderr, "seconds: %f\n", now() - start);
    print_digest(session, "product", c, side * side);
    return 0;
}
