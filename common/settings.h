/* The choices that an option of the launcher shares with its variable, for vb_word_choice(). */
#ifndef VB_COMMON_SETTINGS_H
#define VB_COMMON_SETTINGS_H

#include "common/words.h"

/* In the order of enum vb_log_level. */
static const char *const vb_log_levels[] = {
	VB_WORDS_OFF "|quiet",
	"warn|warning|warnings|error|errors|" VB_WORDS_ON,
	"info",
	"debug",
	NULL,
};

enum {
	VB_COPY_RING,
	VB_COPY_AUTO
};

static const char *const vb_copy_modes[] = { "ring", "auto", NULL };

static const char *const vb_check_modes[] = { VB_WORDS_ON, "fail", VB_WORDS_OFF, NULL };

#endif
