/* dlopen waits for the loader's lock, which a thread holds while a plug-in's constructor runs. This
 * one waits likewise, for a thread that reports a launch. Prints whether that thread got through.
 */
#include "host/clock.h"
#include "report/report.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *report_launch(void *kernel)
{
    static struct gg_device device;
    gg_report_launch(&(struct gg_launch){.device = &device, .kernel = kernel, .reason = GG_SHORT},
                     &(struct gg_outcome){.device_ns = 1, .slices = 1});
    return NULL;
}

void *__wrap_dlopen(const char *file, int mode);

void *__wrap_dlopen(const char *file, int mode)
{
    (void)file, (void)mode;
    pthread_t thread;
    struct timespec deadline = gg_timespec(gg_wall_ns() + 10 * GG_SECOND);
    pthread_create(&thread, NULL, report_launch, "in_constructor");
    puts(pthread_timedjoin_np(thread, NULL, &deadline) == 0 ? "launched" : "stuck");
    return NULL;
}

int main(void)
{
    static struct gg_settings settings;
    gg_settings_read(&settings, environ, NULL, NULL);
    gg_report_configure(&settings);
    gg_report_start(&settings);
    report_launch("_Z4fillPi");
    gg_report_finish();
    return 0;
}
