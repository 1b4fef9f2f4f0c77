/* Where lines go. Nothing here is a cancellation point, and writing takes no lock. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>

#include "common/descriptor.h"
#include "common/words.h"
#include "libibverbs/sentence.h"
#include "libibverbs/trace/parts.h"

/* As VB_FD_MARK, and not the same: another descriptor of ours may get the number too. */
#define MARK (VB_FD_MARK - 1)

static enum {
	UNREAD,
	OFF,
	ON
} _Atomic state;

/* Empty for stderr. */
static char path[PATH_MAX];
static atomic_int file = -1;

/* Keys and addresses are in it, so it is for its owner alone. */
static int open_file(void)
{
	int cancel_state, fd;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	fd = vb_fd_keep(open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0600));
	pthread_setcancelstate(cancel_state, NULL);
	return fd;
}

static bool is_ours(int fd)
{
	return fcntl(fd, F_GETSIG) == MARK;
}

static int keep(int fd)
{
	if (fd >= 0)
		fcntl(fd, F_SETSIG, MARK);
	file = fd;
	return fd;
}

/*
 * A daemon closes every descriptor, and our number may now be one of its own files. One thread
 * opens the file again to keep. Meanwhile any other gets a `spare`, which it closes after its line.
 */
static int descriptor(int *spare)
{
	static atomic_bool reopening;
	int fd = file;

	if (!path[0])
		return STDERR_FILENO;
	if (is_ours(fd))
		return fd;
	if (atomic_exchange(&reopening, true))
		return *spare = open_file();
	fd = file;
	if (!is_ours(fd))
		fd = keep(open_file());
	reopening = false;
	return fd;
}

void vb_trace_write(const char *text)
{
	char line[PIPE_BUF];
	int spare = -1, fd = descriptor(&spare);
	struct timespec now;
	unsigned int second;
	size_t length, done = 0;

	clock_gettime(CLOCK_REALTIME, &now);
	second = now.tv_sec % (24L * 3600);
	length = snprintf(line, sizeof(line), "verbena[%d/%ld] %02u:%02u:%02u.%06ld %s\n", getpid(),
			  syscall(SYS_gettid), second / 3600, second / 60 % 60, second % 60,
			  (long)now.tv_nsec / 1000, text);
	while (done < length) {
		long written = syscall(SYS_write, fd, line + done, length - done);

		if (written > 0)
			done += written;
		else if (!written || errno != EINTR)
			break;
	}
	vb_fd_close(&spare);
}

/* The path is made absolute, since the program may change its directory. */
static int choose_file(struct vb_span name)
{
	size_t used = 0;

	if (name.start[0] != '/') {
		if (!getcwd(path, sizeof(path) - 1))
			return errno;
		used = strlen(path);
		path[used++] = '/';
	}
	if (used + name.length >= sizeof(path))
		return ENAMETOOLONG;
	memcpy(path + used, name.start, name.length);
	path[used + name.length] = '\0';
	return keep(open_file()) < 0 ? errno : 0;
}

static void configure(void)
{
	struct vb_span word = vb_word_of_variable("VERBENA_TRACE");
	char complaint[VB_SENTENCE_MAX];
	int saved_errno = errno, error = 0;
	bool on = word.length;

	if (on && !vb_word_boolean("VERBENA_TRACE", word, &on, NULL))
		error = choose_file(word);
	if (error) {
		path[0] = '\0';
		errno = error;
		vb_sentence_format(complaint, "VERBENA_TRACE: using stderr: %m: '%.*s'",
				   word.length, word.start);
		vb_trace_write(complaint);
	}
	state = on ? ON : OFF;
	errno = saved_errno;
}

bool vb_trace_on(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (vb_unlikely(state == UNREAD))
		pthread_once(&once, configure);
	return state == ON;
}
