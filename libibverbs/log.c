/*
 * VERBENA_LOG. Providers log under their locks and from their threads, so nothing here locks or is
 * a cancellation point. The variable is read at each device listing and not at each line, which
 * keeps those threads from racing with the program's setenv().
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/settings.h"
#include "libibverbs/core.h"
#include "libibverbs/sentence.h"

#define UNREAD (-1)

static atomic_int threshold = UNREAD;

/* One write, so that the lines of threads and processes do not mix. */
static void write_line(enum vb_log_level level, const char *sentence)
{
	struct vb_span name = vb_word_name(vb_log_levels[level]);
	char line[VB_SENTENCE_MAX + 32];
	int length = snprintf(line, sizeof(line), "verbena[%d]: %.*s: %s\n", getpid(), name.length,
			      name.start, sentence);

	while (syscall(SYS_write, STDERR_FILENO, line, (size_t)length) < 0 && errno == EINTR)
		;
}

static enum vb_log_level read_level(void)
{
	struct vb_span word = vb_word_of_variable("VERBENA_LOG");
	char complaint[VB_SENTENCE_MAX];
	int level = VB_LOG_SILENT;
	struct vb_refusal why;

	if (!word.length || vb_word_choice("VERBENA_LOG", word, vb_log_levels, &level, &why))
		return level;
	vb_sentence_format(complaint, "%s; using warn", why.text);
	write_line(VB_LOG_WARN, complaint);
	return VB_LOG_WARN;
}

void vb_log_configure(void)
{
	int saved_errno = errno;

	threshold = read_level();
	errno = saved_errno;
}

void vb_log(enum vb_log_level level, const char *format, ...)
{
	char sentence[VB_SENTENCE_MAX];
	int saved_errno = errno;
	va_list args;

	if (threshold == UNREAD)
		vb_log_configure();
	if (level == VB_LOG_SILENT || (int)level > threshold)
		return;
	va_start(args, format);
	vb_sentence_vformat(sentence, format, args);
	va_end(args);
	write_line(level, sentence);
	errno = saved_errno;
}
