#include "interpose/opencl/device.h"

#include "host/digest.h"
#include "interpose/guard.h"
#include "interpose/real.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Vendors' queries, which older headers lack. */
enum {
    PCI_BUS_INFO_KHR = 0x410F,
    TOPOLOGY_AMD = 0x4037,
    EXEC_TIMEOUT_NV = 0x4005,
    PCI_BUS_NV = 0x4008,
    PCI_SLOT_NV = 0x4009,
    PCI_DOMAIN_NV = 0x400A,
};
enum { VENDOR_AMD = 0x1002, VENDOR_NVIDIA = 0x10de };

static pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gg_cl_device *devices;

#define ASK(device, what, answer) \
    (gg_real.clGetDeviceInfo(device, what, sizeof(answer), &(answer), NULL) == CL_SUCCESS)

/* Drivers refuse a buffer that is too short, where we would rather cut the text. */
enum { LONGEST_TEXT = 1024 };

static void ask_text(cl_device_id device, cl_device_info what, char *text, size_t size)
{
    char whole[LONGEST_TEXT] = "";
    gg_real.clGetDeviceInfo(device, what, sizeof whole - 1, whole, NULL);
    snprintf(text, size, "%.*s", (int)size - 1, whole);
}

static void ask_platform(cl_device_id device, cl_platform_info what, char *text, size_t size)
{
    char whole[LONGEST_TEXT] = "";
    cl_platform_id platform;
    if (ASK(device, CL_DEVICE_PLATFORM, platform))
        gg_real.clGetPlatformInfo(platform, what, sizeof whole - 1, whole, NULL);
    snprintf(text, size, "%.*s", (int)size - 1, whole);
}

static void write_pci(struct gg_device_facts *facts, const cl_uint *domain, cl_uint bus,
                      cl_uint device, cl_uint function)
{
    int used = domain ? snprintf(facts->pci, sizeof facts->pci, "%04x:", *domain & 0xffff) : 0;
    snprintf(facts->pci + used, sizeof facts->pci - (size_t)used, "%02x:%02x.%x", bus & 0xff,
             device & 0x1f, function & 7);
}

static void ask_pci(cl_device_id device, struct gg_device_facts *facts)
{
    cl_uint khr[4], bus, slot, domain;
    unsigned char amd[24];
    if (ASK(device, PCI_BUS_INFO_KHR, khr))
        write_pci(facts, &khr[0], khr[1], khr[2], khr[3]);
    else if (facts->vendor_id == VENDOR_AMD && ASK(device, TOPOLOGY_AMD, amd) && amd[0] == 1)
        write_pci(facts, NULL, amd[21], amd[22], amd[23]);
    else if (facts->vendor_id == VENDOR_NVIDIA && ASK(device, PCI_BUS_NV, bus) &&
             ASK(device, PCI_SLOT_NV, slot))
        write_pci(facts, ASK(device, PCI_DOMAIN_NV, domain) ? &domain : NULL, bus, slot >> 3, slot);
}

static void ask_facts(cl_device_id device, struct gg_device_facts *facts)
{
    cl_device_type type;
    cl_bool timeout;
    facts->is_cpu = ASK(device, CL_DEVICE_TYPE, type) && type & CL_DEVICE_TYPE_CPU;
    if (!ASK(device, CL_DEVICE_VENDOR_ID, facts->vendor_id))
        facts->vendor_id = 0;
    ask_platform(device, CL_PLATFORM_NAME, facts->platform, sizeof facts->platform);
    ask_pci(device, facts);
    facts->says_timeout =
        facts->vendor_id == VENDOR_NVIDIA && ASK(device, EXEC_TIMEOUT_NV, timeout);
    facts->timeout_enabled = facts->says_timeout && timeout;
}

/* Variables by which drivers let users change the code that they generate. */
static const char *const compiler_variables[] = {"POCL_", "AMD_OCL_", "IGC_", "RUSTICL_",
                                                 "CLOVER_"};

/* A sum, since the order of the environment means nothing. */
static uint64_t compiler_environment(void)
{
    uint64_t sum = 0;
    for (char **entry = environ; entry && *entry; entry++) {
        for (size_t i = 0; i < sizeof compiler_variables / sizeof *compiler_variables; i++) {
            if (strncmp(*entry, compiler_variables[i], strlen(compiler_variables[i])) != 0)
                continue;
            struct gg_hasher hasher;
            gg_hasher_init(&hasher);
            gg_hasher_add_string(&hasher, *entry);
            sum += gg_hasher_finish_short(&hasher);
        }
    }
    return sum;
}

static uint64_t compiler_of(cl_device_id device)
{
    static const cl_device_info versions[] = {CL_DEVICE_VERSION, CL_DRIVER_VERSION};
    char text[LONGEST_TEXT];
    struct gg_hasher hasher;
    gg_hasher_init(&hasher);
    for (size_t i = 0; i < sizeof versions / sizeof *versions; i++) {
        ask_text(device, versions[i], text, sizeof text);
        gg_hasher_add_string(&hasher, text);
    }
    ask_platform(device, CL_PLATFORM_VERSION, text, sizeof text);
    gg_hasher_add_string(&hasher, text);
    return gg_hasher_finish_short(&hasher) + compiler_environment();
}

static bool describe(struct gg_cl_device *device)
{
    struct gg_device *common = &device->common;
    cl_device_id handle = device->handle;
    size_t sizes[16];
    cl_uint address_bits;
    if (!ASK(handle, CL_DEVICE_MAX_COMPUTE_UNITS, common->units) ||
        !ASK(handle, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizes) ||
        !ASK(handle, CL_DEVICE_MAX_WORK_GROUP_SIZE, device->most_items) ||
        !ASK(handle, CL_DEVICE_LOCAL_MEM_SIZE, device->local_memory) ||
        !ASK(handle, CL_DEVICE_ADDRESS_BITS, address_bits))
        return false;
    memcpy(device->most_items_along, sizes, sizeof device->most_items_along);
    device->largest_size = address_bits < 64 ? UINT32_MAX : UINT64_MAX;
    device->compiler = compiler_of(handle);
    common->api = GG_OPENCL;
    ask_text(handle, CL_DEVICE_NAME, common->name, sizeof common->name);
    ask_text(handle, CL_DRIVER_VERSION, common->driver_version, sizeof common->driver_version);
    ask_facts(handle, &common->facts);
    return true;
}

/* A released sub-device's handle may come back as another's. */
static bool is_same(const struct gg_cl_device *a, const struct gg_cl_device *b)
{
    return a->handle == b->handle && a->common.units == b->common.units &&
           strcmp(a->common.name, b->common.name) == 0;
}

struct gg_cl_device *gg_cl_device_of(cl_device_id handle)
{
    struct gg_cl_device *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return NULL;
    fresh->handle = handle;
    struct gg_cl_device *device = NULL;
    if (describe(fresh)) {
        pthread_mutex_lock(&devices_lock);
        for (device = devices; device && !is_same(device, fresh);)
            device = device->next;
        if (!device) {
            pthread_mutex_init(&fresh->self_test_lock, NULL);
            gg_introduce_device(&fresh->common);
            fresh->next = devices;
            device = devices = fresh;
        }
        pthread_mutex_unlock(&devices_lock);
    }
    if (device != fresh)
        free(fresh);
    return device;
}
