#include "report/listener.h"

#include "host/io.h"

#include <pthread.h>

/* Held during each call. Locking fails, instead of hanging, for the thread that is inside one. */
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static _Atomic(gpuguard_listener) current;
static void *current_context;

void gg_listener_set(gpuguard_listener listener, void *context)
{
    bool is_inside_call = pthread_mutex_lock(&lock) != 0;
    current = listener;
    current_context = context;
    if (!is_inside_call)
        pthread_mutex_unlock(&lock);
}

bool gg_listener_exists(void)
{
    return current != NULL;
}

void gg_listener_tell(const struct gpuguard_record *record)
{
    if (!current || pthread_mutex_lock(&lock) != 0)
        return;
    struct gg_shelter shelter = gg_shelter_enter();
    gpuguard_listener listener = current;
    if (listener)
        listener(record, current_context);
    pthread_mutex_unlock(&lock);
    gg_shelter_leave(shelter);
}
