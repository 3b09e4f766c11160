/* A library that is tied to its kernel thread, and takes every kind of argument. */
#pragma once

/* What gettid says inside the library. */
long driver_kernel_thread(void);

long driver_call_back(long (*callback)(long), long argument);
int driver_swap_errno(int error);
signed char driver_negate(signed char value);
float driver_halve(float value);
long double driver_third(long double value);

/* More of each class than fit in registers. Returns their sum as digits in base 2. */
double driver_digits(signed char a, double b, unsigned char c, float d, short e, double f,
                     unsigned short g, double h, int i, double j, unsigned k, double l, long m,
                     double n, const char *o, double p, double q);
