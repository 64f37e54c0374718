#include "interpose/opencl/loans.h"

#include "interpose/opencl/hook.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <uthash.h>

enum holding { NOTHING, MEMORY, SAMPLER };

struct gg_cl_loan {
    void *value;
    size_t borrowers;
    enum holding holding;
    UT_hash_handle hh;
    struct gg_cl_loan *next_closed;
};

static pthread_mutex_t loans_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gg_cl_loan *loans;
static atomic_size_t loan_count;

static struct gg_cl_loan *find_locked(void *value)
{
    struct gg_cl_loan *loan;
    HASH_FIND_PTR(loans, &value, loan);
    return loan;
}

static struct gg_cl_loan *open_locked(void *value)
{
    struct gg_cl_loan *loan = calloc(1, sizeof *loan);
    if (!loan)
        return NULL;
    loan->value = value;
    HASH_ADD_PTR(loans, value, loan);
    if (!loan->hh.tbl) {
        free(loan);
        return NULL;
    }
    loan_count++;
    return loan;
}

static bool borrow(void *value)
{
    pthread_mutex_lock(&loans_lock);
    struct gg_cl_loan *loan = find_locked(value);
    if (!loan)
        loan = open_locked(value);
    if (loan)
        loan->borrowers++;
    pthread_mutex_unlock(&loans_lock);
    return loan != NULL;
}

static void give_back(void *value, struct gg_cl_loan **closed)
{
    pthread_mutex_lock(&loans_lock);
    struct gg_cl_loan *loan = find_locked(value);
    if (loan && --loan->borrowers == 0) {
        HASH_DELETE(hh, loans, loan);
        loan_count--;
        loan->next_closed = *closed;
        *closed = loan;
    }
    pthread_mutex_unlock(&loans_lock);
}

static struct gg_cl_loan *give_back_first(const struct gg_cl_arguments *arguments, cl_uint count)
{
    struct gg_cl_loan *closed = NULL;
    for (cl_uint i = 0; i < count; i++) {
        void *value = gg_cl_argument_as_handle(&arguments->items[i]);
        if (value)
            give_back(value, &closed);
    }
    return closed;
}

void gg_cl_loans_release(struct gg_cl_loan *closed)
{
    for (struct gg_cl_loan *loan; (loan = closed); free(loan)) {
        closed = loan->next_closed;
        if (loan->holding == MEMORY)
            gg_real.clReleaseMemObject(loan->value);
        else if (loan->holding == SAMPLER)
            gg_real.clReleaseSampler(loan->value);
    }
}

bool gg_cl_borrow(const struct gg_cl_arguments *arguments)
{
    for (cl_uint i = 0; i < arguments->parameters; i++) {
        void *value = gg_cl_argument_as_handle(&arguments->items[i]);
        if (value && !borrow(value)) {
            gg_cl_loans_release(give_back_first(arguments, i));
            return false;
        }
    }
    return true;
}

struct gg_cl_loan *gg_cl_give_back(const struct gg_cl_arguments *arguments)
{
    return give_back_first(arguments, arguments->parameters);
}

/* True if a loan takes over the reference that the program is giving up. */
static bool take_over(void *value, enum holding holding)
{
    if (!loan_count)
        return false;
    pthread_mutex_lock(&loans_lock);
    struct gg_cl_loan *loan = find_locked(value);
    bool taken = loan && loan->holding == NOTHING;
    if (taken)
        loan->holding = holding;
    pthread_mutex_unlock(&loans_lock);
    return taken;
}

GG_EXPORT cl_int clReleaseMemObject(cl_mem memory)
{
    GG_CL_ENTER(clReleaseMemObject, memory);
    return take_over(memory, MEMORY) ? CL_SUCCESS : gg_real.clReleaseMemObject(memory);
}

GG_EXPORT cl_int clReleaseSampler(cl_sampler sampler)
{
    GG_CL_ENTER(clReleaseSampler, sampler);
    return take_over(sampler, SAMPLER) ? CL_SUCCESS : gg_real.clReleaseSampler(sampler);
}
