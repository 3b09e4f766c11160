/* Calls that test/preload/foreign.c names in WEFT_FOREIGN. */
#include "plugins/driver.h"
#include "support/common.h"

#include <dlfcn.h>
#include <math.h>
#include <zlib.h>

/* Only in a foreign call does a G see the id of a kernel thread. */
static pid_t check_at_home(void)
{
    CHECK_LT(gettid(), 1 << 22);
    return gettid();
}

static void pass_values(long index UNUSED)
{
    volatile double zero = 0, half = 0.5;
    __typeof__(driver_digits) *digits = driver_digits;
    double expected = 0;

    for (int digit = 1; digit <= 17; digit++)
        expected = 2 * expected + (digit % 4 == 1 ? -digit : digit);
    CHECK(digits(-1, 2, 3, 4, -5, 6, 7, 8, -9, 10, 11, 12, -13, 14, "\17", 16, -17) == expected);
    CHECK_EQ(driver_negate(100), -100);
    CHECK(driver_halve(3) == 1.5F);
    CHECK(driver_third(1) == 1.0L / 3);
    errno = EXDEV;
    CHECK_EQ(driver_swap_errno(ENOTTY), EXDEV);
    CHECK_EQ(errno, ENOTTY);
    /* libm has two versions of the first, and the second is an indirect function. */
    CHECK(isinf(log(zero)) && errno == ERANGE);
    CHECK(floor(half + 7) == 7);
}

static void check_is_wrapped(const char *name)
{
    Dl_info info;
    void *function = dlsym(RTLD_DEFAULT, name);
    CHECK(function && !dladdr(function, &info));
}

SCENARIO(values_pass_intact)
{
    const char *names[] = {"driver_digits",     "driver_negate", "driver_halve", "driver_third",
                           "driver_swap_errno", "log",           "floor"};
    for (long i = 0; i < COUNT_OF(names); i++)
        check_is_wrapped(names[i]);
    pass_values(0);
    crowd_run(SEVERAL, pass_values);
    pass_values(0);
    CHECK(!strstr(read_text("/proc/self/maps"), "rwx"));
}

static long (*volatile initialized_pointer)(void) = driver_kernel_thread;
static pthread_barrier_t all_alive;
static long homes[SEVERAL];

static void stay_on_one_thread(long index)
{
    long (*looked_up)(void) = dlsym(RTLD_DEFAULT, "driver_kernel_thread");
    pid_t own_id = gettid();

    homes[index] = driver_kernel_thread();
    CHECK_LT(homes[index], 1 << 22);
    for (int i = 0; i < 20; i++) {
        reschedule();
        CHECK_EQ(driver_kernel_thread(), homes[index]);
        CHECK_EQ(initialized_pointer(), homes[index]);
        CHECK_EQ(looked_up(), homes[index]);
        CHECK_EQ(gettid(), own_id);
    }
    pthread_barrier_wait(&all_alive);
}

static void call_a_single_time(long index UNUSED)
{
    CHECK_LT(driver_kernel_thread(), 1 << 22);
}

SCENARIO(each_thread_keeps_one_kernel_thread)
{
    pthread_barrier_init(&all_alive, NULL, SEVERAL);
    crowd_run(SEVERAL, stay_on_one_thread);
    for (int i = 0; i < SEVERAL; i++)
        for (int j = 0; j < i; j++)
            CHECK(homes[i] != homes[j]);
    for (int i = 0; i < MANY; i++)
        thread_run(call_a_single_time, 0);
    AWAIT(count_kernel_threads() < MANY / 4);
}

static atomic_long arrived;

static long spin_until_all_arrive(long count)
{
    check_at_home();
    for (arrived++; arrived < count;)
        continue;
    burn(30 * MS);
    return 0;
}

static void spin_in_call(long index UNUSED)
{
    driver_call_back(spin_until_all_arrive, 3);
}

/* If the spinners held the one P, they would be preempted dozens of times. */
SCENARIO(calls_hold_no_p)
{
    crowd_run(3, spin_in_call);
}

static atomic_int signals;

static void count_signal(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    signals++;
}

static long do_everything(long depth)
{
    pid_t home = check_at_home();
    int before = signals;

    make_first_thread();
    reschedule();
    MUST(raise(SIGUSR1));
    MUST(kill(getpid(), SIGUSR1));
    AWAIT(signals == before + 2);
    child_join(child_start(pass_values, 0));
    long result = depth ? driver_call_back(do_everything, depth - 1) : 0;
    CHECK_EQ(gettid(), home);
    return result;
}

static void call_back_deeply(long index UNUSED)
{
    CHECK_EQ(driver_call_back(do_everything, 2), 3);
}

static long await_cancellation(long unused UNUSED)
{
    for (arrived++;;)
        pause();
    return 0;
}

static void be_cancelled(long index UNUSED)
{
    driver_call_back(await_cancellation, 0);
}

SCENARIO(callbacks_are_ordinary_code)
{
    handle(SIGUSR1, count_signal, SA_RESTART);
    call_back_deeply(0);
    thread_run(call_back_deeply, 0);

    pthread_t thread = thread_start(be_cancelled, 0);
    AWAIT(arrived);
    CHECK_EQ(pthread_cancel(thread), 0);
    CHECK(thread_join(thread) == PTHREAD_CANCELED);
}

static long make_thread_and_spin(long unused UNUSED)
{
    make_first_thread();
    pthread_t other = thread_start(spin_in_call, 0);
    pthread_t third = thread_start(spin_in_call, 0);
    spin_until_all_arrive(3);
    thread_join(other);
    thread_join(third);
    return 0;
}

SCENARIO(call_makes_the_first_thread)
{
    driver_call_back(make_thread_and_spin, 0);
}

static void *allocate_at_home(void *count, unsigned items, unsigned size)
{
    check_at_home();
    ++*(long *)count;
    return calloc(items, size);
}

static void compress_and_restore(long index)
{
    unsigned char plain[4000], packed[4000], restored[4000];
    long allocations = 0;
    /* It allocates a window only if it must stop early. */
    z_stream stream = {.next_in = packed, .next_out = restored, .avail_out = 100};
    unsigned long size = sizeof packed;

    for (long i = 0; i < COUNT_OF(plain); i++)
        plain[i] = i % (index + 7);
    CHECK_EQ(compress2(packed, &size, plain, sizeof plain, 9), Z_OK);
    CHECK_EQ(inflateInit(&stream), Z_OK);
    stream.avail_in = size;
    stream.opaque = &allocations;
    stream.zalloc = allocate_at_home;
    CHECK_EQ(inflate(&stream, Z_NO_FLUSH), Z_OK);
    stream.avail_out = sizeof restored - 100;
    CHECK_EQ(inflate(&stream, Z_FINISH), Z_STREAM_END);
    CHECK_EQ(inflateEnd(&stream), Z_OK);
    CHECK(allocations > 0 && memcmp(plain, restored, sizeof plain) == 0);
}

SCENARIO(zlib)
{
    crowd_run(SEVERAL, compress_and_restore);
}

static int take_row(void *sum, int count UNUSED, char **values, char **names UNUSED)
{
    check_at_home();
    *(long *)sum += strtol(values[0], NULL, 10);
    return 0;
}

static void query(long index UNUSED)
{
    for (int i = 0; i < 5; i++) {
        void *library = dlopen("libsqlite3.so.0", RTLD_LAZY), *database;
        CHECK(library);
        int (*open)(const char *, void **) = dlsym(library, "sqlite3_open");
        int (*close)(void *) = dlsym(library, "sqlite3_close");
        int (*exec)(void *, const char *, void *, void *, char **) = dlsym(library, "sqlite3_exec");
        long sum = 0;
        CHECK_EQ(open(":memory:", &database), 0);
        CHECK_EQ(exec(database, "select 40 union select 2", take_row, &sum, NULL), 0);
        CHECK_EQ(sum, 42);
        CHECK_EQ(close(database), 0);
        CHECK_EQ(dlclose(library), 0);
    }
}

SCENARIO(sqlite_is_loaded_late_and_again)
{
    thread_run(query, 0);
    crowd_run(SEVERAL, query);
}

SCENARIO(loader_is_undisturbed)
{
    CHECK(!dlerror() && getenv("LD_PRELOAD"));
    CHECK(!dlsym(RTLD_DEFAULT, "ffi_call") && dlerror());
    /* The next object after the program is weft; after weft, it would be libc. */
    CHECK(dlsym(RTLD_NEXT, "pthread_create") == dlsym(RTLD_DEFAULT, "pthread_create"));
    CHECK(dlvsym(RTLD_NEXT, "pthread_cond_wait", condition_version) == pthread_cond_wait);
    thread_run(call_a_single_time, 0);
    make_first_thread();
}

static void look_up(long index UNUSED)
{
    CHECK(dlsym(RTLD_DEFAULT, "driver_kernel_thread"));
}

static void keep_looking_up(long index)
{
    while (!arrived)
        look_up(index);
}

SCENARIO(fork_during_lookups)
{
    Crowd crowd = crowd_start(2, keep_looking_up);
    for (int i = 0; i < 50; i++)
        child_join(child_start(look_up, 0));
    arrived++;
    crowd_join(crowd);
}

SCENARIO(nothing_is_wrapped)
{
    Dl_info info;
    crowd_run(2, pass_values);
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "driver_halve"), &info));
    CHECK(!strstr(read_text("/proc/self/maps"), "libffi"));
}

SCENARIO(no_thread)
{
    CHECK(driver_halve(3) == 1.5F);
}
