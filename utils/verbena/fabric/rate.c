#include "utils/verbena/fabric/rate.h"

#include <stdio.h>

static const unsigned int lanes[WIDTHS] = {
	[WIDTH_1X] = 1, [WIDTH_2X] = 2, [WIDTH_4X] = 4, [WIDTH_8X] = 8, [WIDTH_12X] = 12,
};

static const struct {
	const char *name;
	unsigned int lane_megabits;
} speeds[SPEEDS] = {
	[SPEED_SDR] = { "SDR", 2500 },	 [SPEED_DDR] = { "DDR", 5000 },
	[SPEED_QDR] = { "QDR", 10000 },	 [SPEED_FDR10] = { "FDR10", 10000 },
	[SPEED_FDR] = { "FDR", 14000 },	 [SPEED_EDR] = { "EDR", 25000 },
	[SPEED_HDR] = { "HDR", 50000 },	 [SPEED_NDR] = { "NDR", 100000 },
	[SPEED_XDR] = { "XDR", 200000 },
};

static unsigned int highest_bit(unsigned int bits)
{
	return bits ? 31 - __builtin_clz(bits) : 0;
}

struct rate rate_best(struct rates set)
{
	return (struct rate){ highest_bit(set.widths), highest_bit(set.speeds) };
}

struct rates rate_common(struct rates a, struct rates b)
{
	return (struct rates){ a.widths & b.widths, a.speeds & b.speeds };
}

bool rate_in(struct rates set, struct rate rate)
{
	return (set.widths & 1 << rate.width) && (set.speeds & 1 << rate.speed);
}

bool rate_known(struct rate rate)
{
	return rate.width != WIDTH_UNKNOWN && rate.speed != SPEED_UNKNOWN;
}

unsigned int rate_lanes(struct rate rate)
{
	return lanes[rate.width];
}

const char *rate_speed_name(struct rate rate)
{
	return speeds[rate.speed].name;
}

uint64_t rate_bits_per_second(struct rate rate)
{
	return 1000000ULL * lanes[rate.width] * speeds[rate.speed].lane_megabits;
}

struct rate_text rate_brief(struct rate rate)
{
	struct rate_text brief = { "an unknown rate" };

	if (rate_known(rate))
		snprintf(brief.text, sizeof(brief.text), "%ux %s", rate_lanes(rate),
			 rate_speed_name(rate));
	return brief;
}

struct rate_text rate_full(struct rate rate)
{
	struct rate_text brief = rate_brief(rate), full;

	if (!rate_known(rate))
		return brief;
	snprintf(full.text, sizeof(full.text), "%.9s (%g Gb/s)", brief.text,
		 (double)rate_bits_per_second(rate) / 1e9);
	return full;
}
