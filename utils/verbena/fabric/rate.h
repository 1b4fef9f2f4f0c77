/* Link widths and speeds, in one order whichever field of PortInfo they came from. */
#ifndef VB_UTILS_VERBENA_FABRIC_RATE_H
#define VB_UTILS_VERBENA_FABRIC_RATE_H

#include <stdbool.h>
#include <stdint.h>

enum width {
	WIDTH_UNKNOWN,
	WIDTH_1X,
	WIDTH_2X,
	WIDTH_4X,
	WIDTH_8X,
	WIDTH_12X,
	WIDTHS
};

enum speed {
	SPEED_UNKNOWN,
	SPEED_SDR,
	SPEED_DDR,
	SPEED_QDR,
	SPEED_FDR10,
	SPEED_FDR,
	SPEED_EDR,
	SPEED_HDR,
	SPEED_NDR,
	SPEED_XDR,
	SPEEDS
};

struct rate {
	enum width width;
	enum speed speed;
};

/* A bit for each width and each speed. */
struct rates {
	uint16_t widths, speeds;
};

/* The widest and fastest in the set. */
struct rate rate_best(struct rates set);
struct rates rate_common(struct rates a, struct rates b);
bool rate_in(struct rates set, struct rate rate);
bool rate_known(struct rate rate);

/* Each gives 0 or NULL for what is unknown. The bits are nominal, as sysfs counts them. */
unsigned int rate_lanes(struct rate rate);
const char *rate_speed_name(struct rate rate);
uint64_t rate_bits_per_second(struct rate rate);

struct rate_text {
	char text[32];
};

/* "4x HDR" and "4x HDR (200 Gb/s)". */
struct rate_text rate_brief(struct rate rate);
struct rate_text rate_full(struct rate rate);

#endif
