#include "driver.h"

#include <errno.h>
#include <unistd.h>

long driver_kernel_thread(void)
{
    return gettid();
}

long driver_call_back(long (*callback)(long), long argument)
{
    return callback(argument) + 1;
}

int driver_swap_errno(int error)
{
    int before = errno;
    errno = error;
    return before;
}

signed char driver_negate(signed char value)
{
    return (signed char)-value;
}

float driver_halve(float value)
{
    return value / 2;
}

long double driver_third(long double value)
{
    return value / 3;
}

double driver_digits(signed char a, double b, unsigned char c, float d, short e, double f,
                     unsigned short g, double h, int i, double j, unsigned k, double l, long m,
                     double n, const char *o, double p, double q)
{
    const double all[] = {a, b, c, d, e, f, g, h, i, j, k, l, (double)m, n, *o, p, q};
    double sum = 0;
    for (unsigned at = 0; at < sizeof all / sizeof *all; at++)
        sum = 2 * sum + all[at];
    return sum;
}
