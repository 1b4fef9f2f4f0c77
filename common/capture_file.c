#include "common/capture_file.h"

#include <string.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/compiler.h"
#include "common/descriptor.h"
#include "common/file_size.h"

#define MAGIC_NANOSECONDS 0xa1b23c4dU
#define LINK_ETHERNET 1
#define LONGEST_FRAME 262144
#define MOST_BYTES 2000000000U

/* Bytes that are locked. Marks lie after them. */
enum {
	TURN,
	IN_USE,
	MARKS
};

struct header {
	uint32_t magic;
	uint16_t major, minor;
	/* The errno that has stopped the capture, or 0. */
	uint32_t stopped;
	uint32_t end;
	uint32_t longest_frame;
	uint32_t link;
};

static bool lock(int fd, int command, short type, off_t byte)
{
	return !fcntl(fd, command, &(struct flock){ .l_type = type, .l_start = byte, .l_len = 1 });
}

/* This kind of test sees the open-file locks of its own process too. */
static bool is_locked(int fd, off_t byte)
{
	struct flock found = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };

	return !fcntl(fd, F_GETLK, &found) && found.l_type != F_UNLCK;
}

/*
 * The lock is the process's, since processes share open files. Its holder may be stopped in a
 * debugger, so nobody blocks on it.
 */
static int take_turn(int fd, uint64_t patience)
{
	uint64_t until = vb_now() + patience;

	while (!lock(fd, F_SETLK, F_WRLCK, TURN)) {
		if (errno != EAGAIN && errno != EACCES)
			return errno;
		if (vb_now() >= until)
			return EAGAIN;
		usleep(20);
	}
	return 0;
}

static int put(int fd, const void *bytes, size_t length, size_t at)
{
	if (!vb_file_may_reach(at + length))
		return EFBIG;
	for (size_t done = 0; done < length;) {
		ssize_t written =
			pwrite(fd, (const char *)bytes + done, length - done, (off_t)(at + done));

		if (written > 0)
			done += (size_t)written;
		else if (!written || errno != EINTR)
			return written ? errno : ENOSPC;
	}
	return 0;
}

/* Leaves the file with a header and whole records. */
static int tidy(int fd, struct header *header)
{
	struct stat status;

	if (fstat(fd, &status))
		return errno;
	if (!status.st_size) {
		*header = (struct header){ .magic = MAGIC_NANOSECONDS,
					   .major = 2,
					   .minor = 4,
					   .end = sizeof(*header),
					   .longest_frame = LONGEST_FRAME,
					   .link = LINK_ETHERNET };
		return put(fd, header, sizeof(*header), 0);
	}
	if (pread(fd, header, sizeof(*header), 0) != sizeof(*header) ||
	    header->magic != MAGIC_NANOSECONDS || header->end < sizeof(*header) ||
	    header->end > status.st_size)
		return EBADMSG;
	return header->end < status.st_size && ftruncate(fd, header->end) ? errno : 0;
}

static int add(int fd, const void *records, size_t length)
{
	struct header header = { 0 };
	int error = tidy(fd, &header) ?: (int)header.stopped;

	if (error)
		return error;
	error = header.end + length > MOST_BYTES ? EOVERFLOW : put(fd, records, length, header.end);
	if (!error)
		header.end += (uint32_t)length;
	else if (ftruncate(fd, header.end))
		error = errno;
	header.stopped = (uint32_t)error;
	return put(fd, &header, sizeof(header), 0) ?: error;
}

int vb_capture_append(int fd, const void *records, size_t length, uint64_t patience)
{
	int error = vb_fd_is_marked(fd) ? take_turn(fd, patience) : EBADF;

	if (error)
		return error;
	error = add(fd, records, length);
	lock(fd, F_SETLK, F_UNLCK, TURN);
	return error;
}

int vb_capture_stopped(int fd)
{
	struct header header;

	if (!vb_fd_is_marked(fd) || pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    header.magic != MAGIC_NANOSECONDS)
		return 0;
	return (int)header.stopped;
}

/* Only a capture may be emptied: a forgotten file name leaves the program's own in its place. */
static int empty(int fd)
{
	/* pcap in nanoseconds and in microseconds, and pcapng, as which Wireshark saves. */
	static const uint32_t magics[] = { MAGIC_NANOSECONDS, 0xa1b2c3d4, 0x0a0d0d0a };
	uint32_t magic = 0;
	ssize_t got = pread(fd, &magic, sizeof(magic), 0);

	if (got <= 0)
		return got ? errno : 0;
	for (size_t i = 0; i < VB_ARRAY_SIZE(magics); i++) {
		if (magic == magics[i] || magic == __builtin_bswap32(magics[i]))
			return ftruncate(fd, 0) ? errno : 0;
	}
	return EBADMSG;
}

static int prepare(int fd, bool afresh)
{
	struct header header;
	struct stat status;
	int error;

	if (fstat(fd, &status))
		return errno;
	if (!S_ISREG(status.st_mode))
		return ESPIPE;
	if (status.st_uid != geteuid())
		return EOWNERDEAD;
	error = take_turn(fd, VB_SECOND);
	if (error)
		return error;
	if (afresh && !is_locked(fd, IN_USE))
		error = empty(fd);
	if (!error)
		error = tidy(fd, &header);
	if (!error && (status.st_mode & 0777) != 0600 && fchmod(fd, 0600))
		error = errno;
	lock(fd, F_OFD_SETLK, F_RDLCK, IN_USE);
	lock(fd, F_SETLK, F_UNLCK, TURN);
	return error;
}

int vb_capture_open(const char *path, bool afresh, int *fd)
{
	int error;

	*fd = vb_fd_keep(open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600));
	if (*fd < 0)
		return errno;
	vb_fd_mark(*fd);
	error = prepare(*fd, afresh);
	if (error)
		vb_fd_close(fd);
	return error;
}

const char *vb_capture_trouble(int error)
{
	switch (error) {
	case ESPIPE:
		return "it is not a regular file";
	case EOWNERDEAD:
		return "it is another user's, and a capture holds memory and keys";
	case EBADMSG:
		return "it holds something other than a capture that Verbena began";
	case EOVERFLOW:
		return "it has reached 2 GB, the most for a capture";
	case EFBIG:
		return "it has reached the limit of ulimit -f";
	case EBADF:
		return "the program has closed its descriptor";
	case EAGAIN:
		return "another process keeps it locked, and may be stopped";
	default:
		return strerror(error);
	}
}

static off_t byte_of_mark(uint64_t name)
{
	return MARKS + (off_t)(name >> (66 - 8 * sizeof(off_t)));
}

void vb_capture_mark(int fd, uint64_t name, bool set)
{
	if (vb_fd_is_marked(fd))
		lock(fd, F_OFD_SETLK, set ? F_RDLCK : F_UNLCK, byte_of_mark(name));
}

bool vb_capture_is_marked(int fd, uint64_t name)
{
	return is_locked(fd, byte_of_mark(name));
}
