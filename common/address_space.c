/*
 * Three ways to ask, best first: the PROCMAP_QUERY ioctl (Linux 6.11), the text of the same file,
 * and msync, which needs neither /proc nor a descriptor but cannot see protections.
 *
 * System calls are made raw, so that none is a cancellation point while the file is open.
 */
#include "common/address_space.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/compiler.h"

/* The kernel's struct procmap_query, which older system headers lack. */
struct map_query {
	uint64_t size;
	uint64_t flags;
	uint64_t address;
	uint64_t start;
	uint64_t end;
	uint64_t protection;
	uint64_t unused[7];
};
_Static_assert(sizeof(struct map_query) == 104, "the size is part of the ioctl's number");

#define MAP_QUERY _IOWR('f', 17, struct map_query)
#define MAP_QUERY_READABLE 0x1
#define MAP_QUERY_WRITABLE 0x2

struct mapping {
	uintptr_t start, end;
	bool readable, writable;
};

/* Everything in the range below `next` is known to be good. */
struct walk {
	uintptr_t next, end;
	bool write;
	enum vb_range_fault fault;
};

/* Takes mappings in address order. Returns true once the answer is known. */
static bool walk_step(struct walk *walk, const struct mapping *mapping)
{
	if (mapping->end <= walk->next)
		return false;
	if (mapping->start > walk->next)
		walk->fault = VB_RANGE_UNMAPPED;
	else if (!mapping->readable)
		walk->fault = VB_RANGE_UNREADABLE;
	else if (walk->write && !mapping->writable)
		walk->fault = VB_RANGE_UNWRITABLE;
	else
		walk->next = mapping->end;
	return walk->fault != VB_RANGE_OK || walk->next >= walk->end;
}

/* Like walk_by_text(), returns false if this way of asking does not work here. */
static bool walk_by_query(struct walk *walk, int fd)
{
	struct mapping mapping;

	do {
		struct map_query query = { .size = sizeof(query), .address = walk->next };

		if (syscall(SYS_ioctl, fd, MAP_QUERY, &query)) {
			if (errno != ENOENT)
				return false;
			walk->fault = VB_RANGE_UNMAPPED;
			return true;
		}
		mapping.start = query.start;
		mapping.end = query.end;
		mapping.readable = query.protection & MAP_QUERY_READABLE;
		mapping.writable = query.protection & MAP_QUERY_WRITABLE;
	} while (!walk_step(walk, &mapping));
	return true;
}

/* Reads "START-END rw..." a character at a time, since a line may be longer than any buffer. */
struct line_parser {
	enum {
		IN_START,
		IN_END,
		AT_READ,
		AT_WRITE,
		IN_REST
	} field;
	struct mapping mapping;
};

static uintptr_t append_hex(uintptr_t value, char digit)
{
	return value << 4 | (uintptr_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

/* Returns true when `c` completes the line's mapping. */
static bool parse_character(struct line_parser *parser, char c)
{
	struct mapping *mapping = &parser->mapping;

	switch (parser->field) {
	case IN_START:
		if (c == '-')
			parser->field = IN_END;
		else
			mapping->start = append_hex(mapping->start, c);
		break;
	case IN_END:
		if (c == ' ')
			parser->field = AT_READ;
		else
			mapping->end = append_hex(mapping->end, c);
		break;
	case AT_READ:
		mapping->readable = c == 'r';
		parser->field = AT_WRITE;
		break;
	case AT_WRITE:
		mapping->writable = c == 'w';
		parser->field = IN_REST;
		return true;
	case IN_REST:
		if (c == '\n')
			*parser = (struct line_parser){ .field = IN_START };
		break;
	}
	return false;
}

static bool walk_by_text(struct walk *walk, int fd)
{
	struct line_parser parser = { .field = IN_START };
	bool any_mapping = false;
	char text[4096];
	long length;

	while ((length = syscall(SYS_read, fd, text, sizeof(text))) > 0) {
		for (long i = 0; i < length; i++) {
			if (!parse_character(&parser, text[i]))
				continue;
			any_mapping = true;
			if (walk_step(walk, &parser.mapping))
				return true;
		}
	}
	if (length < 0 || !any_mapping)
		return false;
	walk->fault = VB_RANGE_UNMAPPED;
	return true;
}

static bool walk_by_proc(struct walk *walk)
{
	/* Not /proc/self, whose maps are empty once the main thread has exited. */
	int fd = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	bool answered;

	if (fd < 0)
		return false;
	answered = walk_by_query(walk, fd) || walk_by_text(walk, fd);
	syscall(SYS_close, fd);
	return answered;
}

/* MS_ASYNC does nothing but look for holes. */
static bool has_hole(uintptr_t start, size_t length)
{
	return syscall(SYS_msync, start, length, MS_ASYNC) && errno == ENOMEM;
}

bool vb_range_is_mapped(uintptr_t start, size_t length)
{
	uintptr_t offset = start % (uintptr_t)getpagesize();
	int saved_errno = errno;
	bool mapped = !has_hole(start - offset, length + offset);

	errno = saved_errno;
	return mapped;
}

static void walk_by_msync(struct walk *walk)
{
	uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
	uintptr_t page = walk->next / page_size;
	uintptr_t count = (walk->end - 1) / page_size - page + 1;

	/* The whole address space has a length of 0 to the kernel, and it has holes. */
	if (count * page_size != 0 && !has_hole(page * page_size, count * page_size))
		return;
	while (count > 1) {
		uintptr_t half = count / 2;

		if (has_hole(page * page_size, half * page_size)) {
			count = half;
		} else {
			page += half;
			count -= half;
		}
	}
	walk->next = vb_max(walk->next, page * page_size);
	walk->fault = VB_RANGE_UNMAPPED;
}

enum vb_range_fault vb_range_check(uintptr_t start, size_t length, bool write, uintptr_t *where)
{
	struct walk walk = { .next = start, .end = start + length, .write = write };
	int saved_errno = errno;

	if (length && !walk_by_proc(&walk))
		walk_by_msync(&walk);
	if (walk.fault != VB_RANGE_OK)
		*where = walk.next;
	errno = saved_errno;
	return walk.fault;
}

/* MADV_POPULATE_READ and _WRITE, which older system headers lack. */
#define POPULATE_READ 22
#define POPULATE_WRITE 23

enum vb_range_fault vb_range_populate(uintptr_t start, size_t length, bool write, uintptr_t *where)
{
	uintptr_t offset = start & ((uintptr_t)sysconf(_SC_PAGESIZE) - 1);
	int saved_errno = errno;
	enum vb_range_fault fault;
	bool unbacked;

	*where = start;
	if (length > UINTPTR_MAX - start)
		return VB_RANGE_UNMAPPED;
	if (!length || !syscall(SYS_madvise, start - offset, length + offset,
				write ? POPULATE_WRITE : POPULATE_READ))
		return VB_RANGE_OK;
	/* EINVAL may be a protection, a device's mapping or an old kernel. */
	unbacked = errno == EFAULT || errno == EHWPOISON;
	errno = saved_errno;
	fault = vb_range_check(start, length, write, where);
	return fault == VB_RANGE_OK && unbacked ? VB_RANGE_UNBACKED : fault;
}

const char *vb_range_fault_text(enum vb_range_fault fault)
{
	static const char *const texts[] = {
		[VB_RANGE_OK] = "is usable",
		[VB_RANGE_UNMAPPED] = "is not mapped",
		[VB_RANGE_UNREADABLE] = "is not readable",
		[VB_RANGE_UNWRITABLE] = "is not writable",
		[VB_RANGE_UNBACKED] = "or a later page has nothing behind it, as past a file's end",
	};

	return texts[fault];
}
