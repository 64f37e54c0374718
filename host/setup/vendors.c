#include "host/setup/vendors.h"

#include "host/append.h"
#include "host/setup/machine.h"
#include "host/sysfs.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define USUAL_FOLDER "/etc/OpenCL/vendors"
#define RUSTICL_ICD "rusticl.icd"

static const struct known_driver {
    uint32_t vendor; /* 0: no one vendor's */
    const char *icd, *stem, *library;
    const char *elsewhere; /* where it is installed outside the loader's search */
} known_drivers[] = {
    {GG_PCI_NVIDIA, "nvidia.icd", "libnvidia-opencl", "libnvidia-opencl.so.1", NULL},
    {GG_PCI_AMD, "amdocl64.icd", "libamdocl", "libamdocl64.so", "opt/rocm/lib/libamdocl64.so"},
    {GG_PCI_INTEL, "intel.icd", "libigdrcl", "libigdrcl.so",
     "usr/{lib,lib64,lib/*-linux-gnu,local/lib}/intel-opencl/libigdrcl.so"},
    {0, RUSTICL_ICD, "libRusticlOpenCL", "libRusticlOpenCL.so.1", NULL},
    {0, "pocl.icd", "libpocl", "libpocl.so.2", NULL},
};

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) > strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

static void take_driver(struct gg_vendors *vendors, const struct gg_icd *icd, bool is_tried)
{
    vendors->count++;
    GG_LIST(vendors->libraries, "%s", icd->library);
    if (is_tried && vendors->try_driver)
        vendors->try_driver(vendors->findings, vendors->root, &vendors->loader, icd);
}

static void take_file(struct gg_vendors *vendors, const char *path)
{
    struct gg_icd icd;
    take_driver(vendors, &icd, gg_icd_read(vendors->findings, &vendors->loader, path, &icd));
}

static void take_library(struct gg_vendors *vendors, const char *variable, const char *name,
                         size_t length)
{
    struct gg_icd icd = {0};
    GG_APPEND(icd.source, "%s", variable);
    GG_APPEND(icd.library, "%.*s", (int)length, name);
    take_driver(vendors, &icd, true);
}

static void take_filenames(struct gg_vendors *vendors)
{
    const char *names = gg_loader_variable(&vendors->loader, "OCL_ICD_FILENAMES");
    while (names && *(names += strspn(names, ":"))) {
        take_library(vendors, "OCL_ICD_FILENAMES", names, strcspn(names, ":"));
        names += strcspn(names, ":");
    }
}

static void visit_listed(const char *path, void *vendors)
{
    take_file(vendors, path);
}

static void choose_folder(struct gg_vendors *vendors, const char *variable)
{
    const char *value = gg_loader_variable(&vendors->loader, variable);
    if (!value)
        return;
    size_t length = strlen(value), usual = strlen(vendors->folder);
    while (length > 1 && value[length - 1] == '/')
        length--;
    if (length == usual && !strncmp(value, vendors->folder, usual))
        return;
    *vendors->folder = '\0';
    GG_APPEND(vendors->folder, "%.*s", (int)length, value);
    vendors->variable = variable;
}

/* ocl-icd also takes one .icd file, or one library, in place of a folder. */
static bool take_single(struct gg_vendors *vendors)
{
    const char *value = gg_loader_variable(&vendors->loader, "OCL_ICD_VENDORS");
    struct stat status;
    if (vendors->loader.kind != GG_OCL_ICD || !value ||
        (stat(value, &status) == 0 && S_ISDIR(status.st_mode)))
        return false;
    char inside[GG_PLACE_SIZE] = "";
    GG_APPEND(inside, "%s/%s", vendors->folder, value);
    if (ends_with(value, ".icd"))
        take_file(vendors, !strchr(value, '/') && stat(inside, &status) == 0 ? inside : value);
    else if (strstr(basename(value), ".so"))
        take_library(vendors, "OCL_ICD_VENDORS", value, strlen(value));
    return vendors->count;
}

static void explain_no_driver(struct gg_vendors *vendors)
{
    DIR *folder = opendir(vendors->folder);
    const char *state = folder            ? "holds no .icd file"
                        : errno == ENOENT ? "does not exist"
                                          : "cannot be listed";
    if (folder)
        closedir(folder);
    if (vendors->variable)
        GG_FOUND(vendors->findings, GG_VENDORS_VARIABLE, vendors->variable, vendors->folder, state);
    else
        GG_FOUND(vendors->findings, GG_NO_OPENCL_DRIVER, vendors->folder, state);
}

static void check_variables(struct gg_vendors *vendors)
{
    static const char *const names[] = {"OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", "OPENCL_LAYERS"};
    const struct gg_loader *loader = &vendors->loader;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = secure_getenv(names[i]);
        if (value && *value && !gg_loader_variable(loader, names[i]))
            GG_FOUND(vendors->findings, GG_VARIABLE_IGNORED, names[i], loader->path,
                     gg_loader_name(loader), loader->variables);
    }
    const char *folder = gg_loader_variable(loader, "OCL_ICD_VENDORS");
    if (folder && loader->kind == GG_NVIDIA_LOADER && folder[strlen(folder) - 1] != '/')
        GG_FOUND(vendors->findings, GG_VENDORS_SLASH, folder, loader->path);
}

void gg_check_vendors(struct gg_vendors *vendors)
{
    if (vendors->loader.kind == GG_NOT_A_LOADER)
        return;
    check_variables(vendors);
    GG_APPEND(vendors->folder, "%s" USUAL_FOLDER, vendors->root);
    choose_folder(vendors, "OPENCL_VENDOR_PATH");
    if (take_single(vendors))
        return;
    choose_folder(vendors, "OCL_ICD_VENDORS");
    take_filenames(vendors);
    gg_sysfs_each(vendors->folder, "*.icd", visit_listed, vendors);
    if (!vendors->count)
        explain_no_driver(vendors);
}

static void visit_misnamed(const char *path, void *context)
{
    struct gg_vendors *vendors = context;
    char text[GG_PLACE_SIZE], name[GG_PLACE_SIZE] = "";
    if (ends_with(path, ".icd") ||
        !gg_sysfs_text(path[0] == '/' ? "" : ".", path, text, sizeof text) ||
        !strstr(text, ".so") || strchr(text, '\n') || strstr(vendors->libraries, text))
        return;
    const char *file = basename(path);
    GG_APPEND(name, "%.*s.icd", (int)((size_t)(file - path) + strcspn(file, ".")), path);
    GG_FOUND(vendors->findings, GG_ICD_MISNAMED, path, name);
    GG_LIST(vendors->libraries, "%s", text);
}

static void take_path(const char *path, void *context)
{
    struct gg_place *place = context;
    if (!*place->path)
        GG_APPEND(place->path, "%s", path);
}

static void check_known(struct gg_vendors *vendors, const struct known_driver *driver)
{
    char file[GG_PLACE_SIZE] = "";
    if (strstr(vendors->libraries, driver->stem))
        return;
    struct gg_place place =
        gg_library_find(vendors->root, driver->library, (struct gg_search_paths){0});
    if (driver->elsewhere)
        gg_sysfs_each(vendors->root, driver->elsewhere, take_path, &place);
    GG_APPEND(file, "%s/%s", vendors->folder, driver->icd);
    if (*place.path)
        GG_FOUND(vendors->findings, GG_ICD_UNLISTED, place.path, vendors->folder, file);
}

bool gg_check_unlisted(struct gg_vendors *vendors, uint32_t vendor)
{
    size_t before = vendors->findings->count;
    if (!*vendors->folder)
        return false;
    gg_sysfs_each(vendors->folder, "*", visit_misnamed, vendors);
    /* Where a variable has chosen other drivers, the installed ones were not forgotten. */
    for (size_t i = 0; !vendors->variable && i < sizeof known_drivers / sizeof *known_drivers; i++)
        if (!vendor || known_drivers[i].vendor == vendor)
            check_known(vendors, &known_drivers[i]);
    return vendors->findings->count > before;
}

static bool is_about(const struct gg_finding *finding, const struct known_driver *driver)
{
    for (size_t i = 0; i < GG_FACTS; i++)
        if (strstr(finding->facts[i], driver->stem) || strstr(finding->facts[i], driver->icd))
            return true;
    return false;
}

static bool hides(const struct gg_finding *finding, const struct known_driver *driver)
{
    switch (finding->cause) {
    case GG_VENDORS_VARIABLE:
    case GG_VENDORS_SLASH:
        return true;
    case GG_ICD_UNREADABLE:
    case GG_ICD_MISNAMED:
    case GG_ICD_STRAY_BYTES:
    case GG_ICD_LIBRARY_UNLOADABLE:
    case GG_ICD_UNLISTED:
        return is_about(finding, driver);
    default:
        return false;
    }
}

bool gg_is_runtime_hidden(const struct gg_findings *findings, uint32_t vendor)
{
    for (size_t i = 0; i < sizeof known_drivers / sizeof *known_drivers; i++) {
        const struct known_driver *driver = &known_drivers[i];
        bool serves = driver->vendor == vendor ||
                      (vendor != GG_PCI_NVIDIA && !strcmp(driver->icd, RUSTICL_ICD));
        for (size_t at = 0; serves && at < findings->count; at++)
            if (hides(&findings->items[at], driver))
                return true;
    }
    return false;
}
