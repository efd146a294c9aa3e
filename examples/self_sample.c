// Samples its own instruction pointer on a timer, as a profiler would, and saves the
// addresses with the maps that give them meaning. It needs neither root nor perf.
//
// Usage: self-sample SAMPLES MAPS
#include <err.h>
#include <math.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <ucontext.h>

enum {
	SAMPLES = 4000,
	INTERVAL_US = 200,
	NUMBERS = 4096
};

static volatile uint64_t samples[SAMPLES];
static volatile sig_atomic_t sample_count;
static volatile double result;

static void take_sample(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)info;
	const mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
	if (sample_count == SAMPLES)
		return;
#if defined(__x86_64__)
	samples[sample_count++] = (uint64_t)registers->gregs[REG_RIP];
#elif defined(__aarch64__)
	samples[sample_count++] = registers->pc;
#else
	(void)registers;
	abort();
#endif
}

// It has no symbol, so only the debug information can name it.
__attribute__((always_inline)) static inline int is_prime(int number)
{
	int divisor = 2;
	while (divisor * divisor <= number && number % divisor)
		divisor++;
	return divisor * divisor > number;
}

static int count_primes(int limit)
{
	int count = 0;
	for (int number = 2; number < limit; number++)
		count += is_prime(number);
	return count;
}

static void fill_with_waves(double *numbers, double phase)
{
	for (int i = 0; i < NUMBERS; i++)
		numbers[i] = sin(phase + i) * sqrt(i);
}

static int compare_numbers(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static FILE *open_file(const char *path, const char *mode)
{
	FILE *file = fopen(path, mode);
	if (!file)
		err(1, "%s", path);
	return file;
}

static void save(const char *samples_path, const char *maps_path)
{
	FILE *addrs = open_file(samples_path, "w"), *from = open_file("/proc/self/maps", "r"),
	     *maps = open_file(maps_path, "w");
	for (int i = 0; i < SAMPLES; i++)
		fprintf(addrs, "%#jx\n", (uintmax_t)samples[i]);
	for (int byte; (byte = getc(from)) != EOF;)
		putc(byte, maps);
	if (fclose(addrs) || fclose(maps) || fclose(from))
		err(1, "cannot save");
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: self-sample SAMPLES MAPS");
	struct sigaction action = {.sa_sigaction = take_sample,
				   .sa_flags = SA_SIGINFO | SA_RESTART};
	struct itimerval timer = {{0, INTERVAL_US}, {0, INTERVAL_US}};
	if (sigaction(SIGALRM, &action, NULL) || setitimer(ITIMER_REAL, &timer, NULL))
		err(1, "cannot start the timer");

	static double numbers[NUMBERS];
	for (int round = 0; sample_count < SAMPLES; round++) {
		fill_with_waves(numbers, round);
		qsort(numbers, NUMBERS, sizeof *numbers, compare_numbers);
		result = numbers[0] + count_primes(20000 + round % 2);
	}
	save(argv[1], argv[2]);
	return 0;
}
