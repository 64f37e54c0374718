/* `gemm SIDE` multiplies two square matrices with CLBlast, once. It prints a digest of the product,
 * and on stderr the seconds from the call to its end. */
#include "tests/apps/caller.h"
#include "tests/clock.h"

#include <clblast_c.h>

int main(int argc, char **argv)
{
    size_t side = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    require("usage: gemm SIDE", side > 0);
    struct device device = open_device();
    cl_mem a = seeded_floats(device, side * side, 1), b = seeded_floats(device, side * side, 2),
           c = seeded_floats(device, side * side, 3);

    double start_ms = now_ms();
    OK(CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, side, side, side,
                    1, a, 0, side, b, 0, side, 1, c, 0, side, &device.queue, NULL));
    OK(clFinish(device.queue));
    fprintf(stderr, "seconds: %f\n", (now_ms() - start_ms) / 1e3);
    print_digest(device, "product", c, side * side);
    return 0;
}
