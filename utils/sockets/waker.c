#include "utils/sockets/waker.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "common/descriptor.h"
#include "utils/sockets/kernel.h"

enum {
	LOOKING,
	ASLEEP,
	RUNG
};

/* Never freed: a thread that ends leaves its waker to a later one. */
struct waker {
	struct waker *next;
	uint64_t bit;
	atomic_bool taken;
	atomic_int state;
	atomic_int fd;
};

static struct waker *_Atomic wakers;
static __thread struct waker *own;
static pthread_key_t key;

static void give_up(void *waker)
{
	own = NULL;
	((struct waker *)waker)->taken = false;
}

/* At load: see scratch.c. */
__attribute__((constructor)) static void make_key(void)
{
	pthread_key_create(&key, give_up);
}

static struct waker *take(void)
{
	static atomic_uint made;
	struct waker *waker;

	for (waker = wakers; waker; waker = waker->next)
		if (!atomic_exchange(&waker->taken, true))
			return waker;
	waker = mmap(NULL, sizeof(*waker), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	if (waker == MAP_FAILED)
		return NULL;
	*waker = (struct waker){ wakers, 1ULL << made++ % 64, true, LOOKING, -1 };
	while (!atomic_compare_exchange_weak(&wakers, &waker->next, waker))
		;
	return waker;
}

void waker_reset(void)
{
	if (!own) {
		own = take();
		pthread_setspecific(key, own);
	}
	if (own)
		own->state = LOOKING;
}

void waker_subscribe(sleepers_t *sleepers)
{
	if (own && !(*sleepers & own->bit))
		*sleepers |= own->bit;
}

bool waker_was_rung(void)
{
	return own && own->state == RUNG;
}

bool waker_begin_sleep(int *fd)
{
	int looking = LOOKING;

	*fd = -1;
	if (!own)
		return true;
	if (own->fd < 0)
		own->fd = vb_fd_keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	*fd = own->fd;
	return atomic_compare_exchange_strong(&own->state, &looking, ASLEEP);
}

void waker_end_sleep(bool readable)
{
	uint64_t count;

	if (!own)
		return;
	own->state = RUNG;
	if (readable)
		KERNEL(read, own->fd, (long)&count, sizeof(count));
}

void waker_ring(sleepers_t *sleepers)
{
	uint64_t bits = *sleepers ? atomic_exchange(sleepers, 0) : 0, one = 1;

	for (struct waker *waker = wakers; bits && waker; waker = waker->next)
		if (bits & waker->bit && atomic_exchange(&waker->state, RUNG) == ASLEEP)
			KERNEL(write, waker->fd, (long)&one, sizeof(one));
}

void waker_forget_parent(void)
{
	for (struct waker *waker = wakers; waker; waker = waker->next) {
		if (waker->fd >= 0)
			KERNEL(close, waker->fd);
		waker->fd = -1;
		waker->state = RUNG;
		waker->taken = waker == own;
	}
}
