// Prints a digest of each of several results of Boost.Compute.
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/container/vector.hpp>
#include <iostream>
#include <random>
#include <vector>

namespace compute = boost::compute;

static void print_digest(const char *name, const compute::vector<unsigned> &on_device)
{
    std::vector<unsigned> values(on_device.size());
    compute::copy(on_device.begin(), on_device.end(), values.begin());
    uint64_t digest = 0;
    for (unsigned value : values)
        digest = (digest ^ digest >> 29 ^ value) * 0x100000001b3;
    std::cout << name << ' ' << digest << '\n';
}

int main()
{
    // llvmpipe silently ends a work-item's loops after 65535 turns, so larger sizes go wrong there.
    std::vector<unsigned> seeded(20011);
    std::generate(seeded.begin(), seeded.end(), std::mt19937(1));
    compute::vector<unsigned> values(seeded.begin(), seeded.end()), sums(seeded.size());

    unsigned total = 0;
    compute::reduce(values.begin(), values.end(), &total);
    std::cout << "reduce " << total << '\n';
    compute::inclusive_scan(values.begin(), values.end(), sums.begin());
    print_digest("scan", sums);
    compute::sort(values.begin(), values.end());
    print_digest("sort", values);

    // On a processor the library chooses algorithms with few groups. This is its sort for GPUs.
    compute::detail::radix_sort(sums.begin(), sums.end(), compute::system::default_queue());
    print_digest("radix sort", sums);
}
