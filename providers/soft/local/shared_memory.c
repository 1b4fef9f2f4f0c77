#include "providers/soft/local/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

int local_shared_file(uint64_t size)
{
	struct rlimit limit;
	int fd;

	/* ftruncate would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < size) {
		errno = EFBIG;
		return -1;
	}
	fd = vb_fd_keep(memfd_create("verbena", MFD_CLOEXEC | MFD_ALLOW_SEALING));
	if (fd >= 0 && (ftruncate(fd, (off_t)size) || fcntl(fd, F_ADD_SEALS, SEALS)))
		vb_fd_close(&fd);
	return fd;
}

void *local_shared_create(size_t size, int *fd)
{
	void *mapping;

	*fd = local_shared_file(size);
	mapping = *fd < 0 ? NULL : local_shared_map(*fd, size);
	if (!mapping)
		vb_fd_close(fd);
	return mapping;
}

void *local_shared_map(int fd, size_t size)
{
	return local_shared_map_start(fd, size, size);
}

void *local_shared_map_start(int fd, uint64_t file_size, size_t size)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;
	void *mapping;

	if (seals < 0 || (seals & SEALS) != SEALS || fstat(fd, &status) ||
	    (uint64_t)status.st_size != file_size) {
		errno = EPROTO;
		return NULL;
	}
	mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED)
		return NULL;
	madvise(mapping, size, MADV_DONTFORK);
	/* A core dump would commit every page. */
	madvise(mapping, size, MADV_DONTDUMP);
	return mapping;
}

void local_shared_unmap(void *mapping, size_t size)
{
	if (mapping)
		munmap(mapping, size);
}
