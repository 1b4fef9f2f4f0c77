#include "providers/soft/local/fabric.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/descriptor.h"
#include "common/file_size.h"
#include "common/random.h"
#include "common/shortage.h"
#include "common/soft_identity.h"
#include "common/words.h"
#include "libibverbs/explain.h"
#include "providers/soft/local/files.h"

#define SOCKET_NAME "node-%u"

#define USABLE_BLOCKS (LOCAL_TARGETS_START / LOCAL_BLOCK_SIZE - 1)

static int identify(struct local_fabric *fabric, const char *call)
{
	static const char path[] = VB_BOOT_ID_PATH;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct vb_boot boot = { 0 };
	ssize_t size;

	/* A passing shortage must not give this process an identity of its own. */
	if (fd < 0 && errno != ENOENT && errno != EACCES)
		return vb_fail(errno, "%s: cannot open %s: %m", call, path);
	size = fd < 0 ? 0 : read(fd, &boot, sizeof(boot));
	vb_fd_close(&fd);
	if (size < 0 && vb_is_shortage(errno))
		return vb_fail(errno, "%s: cannot read %s: %m", call, path);
	if (size <= 0)
		gethostname((char *)&boot, sizeof(boot));

	fabric->identity = vb_fabric_identity(fabric->inode, &boot);
	return 0;
}

static int check_private(const char *path, const struct stat *status, const char *call)
{
	if (status->st_uid != geteuid())
		return vb_fail(EACCES,
			       "%s: the fabric directory %s has the wrong owner: uid %u, not %u; "
			       "set VERBENA_FABRIC to one of your own",
			       call, path, status->st_uid, geteuid());
	if (status->st_mode & (S_IRWXG | S_IRWXO))
		return vb_fail(
			EACCES,
			"%s: the fabric directory %s has mode %04o, which lets others in; "
			"%s",
			call, path, status->st_mode & ALLPERMS,
			status->st_mode & S_ISVTX
				? "set VERBENA_FABRIC to a new directory inside it, of mode 0700"
				: "chmod it to 0700");
	return 0;
}

/* Opens fabric->directory, and finds which it is. */
static int open_directory(struct local_fabric *fabric, const char *path, int flags, uint64_t *inode,
			  const char *call)
{
	struct stat status;
	int error;

	fabric->directory = vb_fd_keep(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags));
	if (fabric->directory >= 0 && !fstat(fabric->directory, &status)) {
		*inode = vb_fabric_inode(&status);
		error = check_private(path, &status, call);
	} else if (errno == EACCES && !stat(path, &status) && check_private(path, &status, call)) {
		error = EACCES;
	} else {
		error = vb_fail(errno,
				"%s: cannot open the fabric directory %s: %m; see VERBENA_FABRIC",
				call, path);
	}
	if (error)
		vb_fd_close(&fabric->directory);
	return error;
}

int local_fabric_find(struct local_fabric *fabric, const char *call)
{
	struct vb_span chosen = vb_word_of_variable("VERBENA_FABRIC");
	const char *path = vb_word_string(chosen);
	char usual[32];
	int error;

	if (!*path) {
		snprintf(usual, sizeof(usual), LOCAL_USUAL_FABRIC, geteuid());
		path = usual;
	}
	if (mkdir(path, S_IRWXU) && errno != EEXIST)
		return vb_fail(errno,
			       "%s: cannot create the fabric directory %s: %m; see VERBENA_FABRIC",
			       call, path);
	/* Anyone can plant a link in /tmp. */
	error = open_directory(fabric, path, path == usual ? O_NOFOLLOW : 0, &fabric->inode, call);
	vb_fd_close(&fabric->directory);
	if (!error && !realpath(path, fabric->path))
		error = vb_fail(errno, "%s: cannot resolve the fabric directory %s: %m", call,
				path);
	return error ?: identify(fabric, call);
}

static int reopen_directory(struct local_fabric *fabric, const char *call)
{
	uint64_t inode = 0;
	int error = open_directory(fabric, fabric->path, O_NOFOLLOW, &inode, call);

	if (error)
		return error;
	if (inode != fabric->inode)
		return vb_fail(ESTALE,
			       "%s: the fabric directory %s was replaced after soft0 was opened",
			       call, fabric->path);
	/* systemd-tmpfiles spares a locked directory. */
	flock(fabric->directory, LOCK_SH | LOCK_NB);
	return 0;
}

static int set_lock(const struct local_fabric *fabric, off_t at, size_t length, short type)
{
	struct flock lock = { .l_type = type, .l_start = at, .l_len = (off_t)length };

	return fcntl(fabric->registry, F_OFD_SETLK, &lock) ? errno : 0;
}

static bool held_by_another(int error)
{
	return error == EAGAIN || error == EACCES;
}

static int registry_failure(const struct local_fabric *fabric, int error, const char *call)
{
	errno = error;
	return vb_fail(error, "%s: cannot use %s/registry: %m", call, fabric->path);
}

static int claim_socket(struct local_fabric *fabric, uint64_t *id, const char *call)
{
	int error = EAGAIN;
	uint32_t number;

	fabric->registry =
		vb_fd_keep(openat(fabric->directory, LOCAL_REGISTRY,
				  O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR));
	if (fabric->registry < 0)
		return registry_failure(fabric, errno, call);

	for (number = 0; number < LOCAL_SOCKETS; number++) {
		error = set_lock(fabric, LOCAL_SOCKET_AT(number), 1, F_WRLCK);
		if (!held_by_another(error))
			break;
	}
	if (!error) {
		*id = (vb_random() | 1) * LOCAL_SOCKETS + number;
		/* What a killed process left. */
		local_fabric_unlink(fabric, *id);
		return 0;
	}
	if (number < LOCAL_SOCKETS)
		return registry_failure(fabric, error, call);
	return vb_fail(ENOMEM, "%s: the fabric %s already has %u processes, the most it can", call,
		       fabric->path, LOCAL_SOCKETS);
}

int local_fabric_join(struct local_fabric *fabric, uint64_t *id, const char *call)
{
	int error;

	fabric->registry = -1;
	error = reopen_directory(fabric, call) ?: claim_socket(fabric, id, call);
	if (error)
		local_fabric_leave(fabric);
	return error;
}

void local_fabric_mark_counted(struct local_fabric *fabric, uint64_t id)
{
	set_lock(fabric, LOCAL_SOCKET_AT(id % LOCAL_SOCKETS), 1, LOCAL_COUNTED_LOCK);
}

void local_fabric_leave(struct local_fabric *fabric)
{
	vb_fd_close(&fabric->registry);
	vb_fd_close(&fabric->directory);
}

static int write_word(const struct local_fabric *fabric, uint32_t block, uint64_t word)
{
	return vb_file_put(fabric->registry, &word, sizeof(word), LOCAL_BLOCK_AT(block)) ? 0
											 : errno;
}

/*
 * Adds to the count of turns at the blocks, and gives what it was. It is mapped so as to be atomic
 * without a lock: a count that went back would hand out numbers that were only just freed.
 */
static int take_turns(const struct local_fabric *fabric, uint64_t turns, uint64_t *first)
{
	size_t length = LOCAL_BLOCK_AT(0) + sizeof(*first);
	char *start;
	int error;

	if (!vb_file_may_reach(length))
		return errno;
	error = posix_fallocate(fabric->registry, LOCAL_BLOCK_AT(0), sizeof(*first));
	if (error)
		return error;
	start = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fabric->registry, 0);
	if (start == MAP_FAILED)
		return errno;
	*first = atomic_fetch_add((_Atomic uint64_t *)(start + LOCAL_BLOCK_AT(0)), turns);
	munmap(start, length);
	return 0;
}

int local_fabric_claim_block(struct local_fabric *fabric, uint64_t id, bool (*owned)(uint32_t),
			     uint32_t stride, uint32_t residue, uint32_t *block, const char *call)
{
	uint32_t first = residue ?: 1;
	uint32_t choices = (USABLE_BLOCKS - first) / stride + 1;
	uint64_t turn = 0;
	int error = take_turns(fabric, 1, &turn);

	if (error)
		return registry_failure(fabric, error, call);
	for (uint32_t tries = 0; tries < choices; tries++) {
		*block = first + stride * (uint32_t)(turn++ % choices);
		if (owned(*block))
			continue;
		error = set_lock(fabric, LOCAL_BLOCK_AT(*block), sizeof(id), F_WRLCK);
		if (held_by_another(error))
			continue;
		if (!error)
			error = write_word(fabric, *block, id);
		if (!error && tries)
			error = take_turns(fabric, tries, &turn);
		if (!error)
			return 0;
		local_fabric_release_block(fabric, *block);
		return registry_failure(fabric, error, call);
	}
	if (stride > 1)
		return vb_fail(ENOMEM,
			       "%s: none is left of the %u QP numbers that this process can use on "
			       "a RoCE device",
			       call, choices * LOCAL_BLOCK_SIZE);
	return vb_fail(ENOMEM, "%s: the fabric %s has no QP numbers left", call, fabric->path);
}

void local_fabric_release_block(struct local_fabric *fabric, uint32_t block)
{
	set_lock(fabric, LOCAL_BLOCK_AT(block), sizeof(uint64_t), F_UNLCK);
}

uint64_t local_fabric_block_owner(struct local_fabric *fabric, uint32_t block)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = LOCAL_BLOCK_AT(block), .l_len = 1 };
	ssize_t length = 0;
	uint64_t id;

	if (!fcntl(fabric->registry, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK)
		length = pread(fabric->registry, &id, sizeof(id), LOCAL_BLOCK_AT(block));
	if (length >= 0 || !vb_is_shortage(errno))
		errno = ESRCH;
	return length == sizeof(id) ? id : 0;
}

void local_fabric_address(const struct local_fabric *fabric, uint64_t id,
			  struct sockaddr_un *address)
{
	const size_t room = sizeof(address->sun_path);
	unsigned int number = id % LOCAL_SOCKETS;

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if ((size_t)snprintf(address->sun_path, room, "%s/" SOCKET_NAME, fabric->path, number) >=
	    room)
		snprintf(address->sun_path, room, "/proc/self/fd/%d/" SOCKET_NAME,
			 fabric->directory, number);
}

void local_fabric_unlink(const struct local_fabric *fabric, uint64_t id)
{
	char name[16];

	snprintf(name, sizeof(name), SOCKET_NAME, (unsigned int)(id % LOCAL_SOCKETS));
	unlinkat(fabric->directory, name, 0);
}
