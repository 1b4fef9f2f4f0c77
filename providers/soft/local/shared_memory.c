#include "providers/soft/local/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/compiler.h"
#include "common/file_size.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

int local_shared_file(uint64_t size)
{
	int fd;

	if (!vb_file_may_reach(size))
		return -1;
	fd = vb_fd_keep(memfd_create("verbena", MFD_CLOEXEC | MFD_ALLOW_SEALING));
	if (fd >= 0 && (ftruncate(fd, (off_t)size) || fcntl(fd, F_ADD_SEALS, SEALS)))
		vb_fd_close(&fd);
	return fd;
}

void *local_shared_create(uint64_t file_size, size_t size, int *fd)
{
	void *mapping;

	*fd = local_shared_file(file_size);
	mapping = *fd < 0 ? NULL : local_shared_map(*fd, file_size, size);
	if (!mapping)
		vb_fd_close(fd);
	return mapping;
}

void *local_shared_map_dense(int fd, uint64_t file_size, size_t size)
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

void *local_shared_map(int fd, uint64_t file_size, size_t size)
{
	void *mapping = local_shared_map_dense(fd, file_size, size);

	/* Where huge pages are the default, each scattered touch would commit one. */
	if (mapping)
		madvise(mapping, size, MADV_NOHUGEPAGE);
	return mapping;
}

bool local_shared_make_huge(int fd, size_t size)
{
	/* The advice is taken only through a mapping that is aligned. */
	void *room = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void *start = (void *)VB_ALIGN_UP((uintptr_t)room, (uintptr_t)size);
	bool made;

	if (room == MAP_FAILED)
		return false;
	made = mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == start &&
	       !madvise(start, size, MADV_COLLAPSE);
	munmap(room, 2 * size);
	return made;
}

void local_shared_unmap(void *mapping, size_t size)
{
	if (mapping)
		munmap(mapping, size);
}
