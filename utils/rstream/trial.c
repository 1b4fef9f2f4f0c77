#include "utils/rstream/trial.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/compiler.h"

#define KIB 1024U
#define MIB (KIB * KIB)

struct figure {
	char text[24];
};

/* These two round down, as rdma-core's tool does. */
static struct figure show_bytes(uint64_t bytes)
{
	static const char *const suffixes[] = { "", "k", "m", "g" };
	struct figure figure;
	uint64_t unit = 1, tenths;
	size_t scale = 0;

	for (; scale + 1 < VB_ARRAY_SIZE(suffixes) && bytes / unit >= KIB; scale++)
		unit *= KIB;
	tenths = bytes / unit < 10 ? bytes % unit * 10 / unit : 0;
	if (tenths)
		snprintf(figure.text, sizeof(figure.text), "%u.%u%s", (uint8_t)(bytes / unit),
			 (uint8_t)tenths, suffixes[scale]);
	else
		snprintf(figure.text, sizeof(figure.text), "%" PRIu64 "%s", bytes / unit,
			 suffixes[scale]);
	return figure;
}

static struct figure show_count(uint32_t count)
{
	static const char *const suffixes[] = { "", "k", "m", "b" };
	struct figure figure;
	size_t scale = 0;

	for (; scale + 1 < VB_ARRAY_SIZE(suffixes) && count >= 1000; scale++)
		count /= 1000;
	snprintf(figure.text, sizeof(figure.text), "%u%s", count, suffixes[scale]);
	return figure;
}

void trial_print_heading(void)
{
	printf("%-10s%-8s%-8s%-8s%-8s%8s %10s%13s\n", "name", "bytes", "xfers", "iters", "total",
	       "time", "Gb/sec", "usec/xfer");
}

void trial_print(const struct trial *trial, uint64_t nanoseconds)
{
	uint64_t messages = 2 * (uint64_t)trial->count * trial->iterations;
	uint64_t bytes = messages * trial->size;
	double elapsed = (double)(nanoseconds ?: 1);

	printf("%-10s%-8s%-8s%-8s%-8s%8.2fs%10.2f%11.2f\n", trial->name,
	       show_bytes(trial->size).text, show_count(trial->count).text,
	       show_count(trial->iterations).text, show_bytes(bytes).text, elapsed / 1e9,
	       (double)bytes * 8 / elapsed, elapsed / 1e3 / (double)messages);
}

/* One trial of latency on the first connection, and one of bandwidth on the second. */
static void add_size(struct series plan[MAX_CONNECTIONS], uint32_t size)
{
	uint32_t messages = size < KIB ? 100000 : size < 64 * KIB ? 10000 : size < MIB ? 1000 : 100;
	struct trial *latency = &plan[0].trials[plan[0].count++];
	struct trial *bandwidth = &plan[1].trials[plan[1].count++];

	*latency = (struct trial){ .size = size, .count = 1, .iterations = messages };
	*bandwidth = (struct trial){ .size = size, .count = messages, .iterations = 1 };
	snprintf(latency->name, sizeof(latency->name), "%s_lat", show_bytes(size).text);
	snprintf(bandwidth->name, sizeof(bandwidth->name), "%s_bw", show_bytes(size).text);
}

int trials_plan(const struct options *options, struct series plan[MAX_CONNECTIONS])
{
	plan[0].count = plan[1].count = 0;
	if (options->size || options->count || options->iterations) {
		plan[0].trials[plan[0].count++] =
			(struct trial){ "custom", options->size ?: 1000, options->count ?: 1000,
					options->iterations ?: 1 };
		return 1;
	}
	add_size(plan, 64);
	if (options->all_sizes) {
		for (uint32_t size = 128; size <= 4 * MIB; size *= 2) {
			add_size(plan, size);
			add_size(plan, size + size / 2);
		}
	} else {
		for (uint32_t size = 4 * KIB; size <= MIB; size *= 16)
			add_size(plan, size);
	}
	return MAX_CONNECTIONS;
}
