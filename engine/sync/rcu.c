#include "engine/sync/rcu.h"

#include <urcu/urcu-bp.h>

#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define SJ_TSAN 1
#endif
#endif

// ThreadSanitizer cannot see membarrier(2), so it is told what a grace period
// promises: sections that have ended happen before whatever follows it.
#if defined(SJ_TSAN) || defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>
static char sections;
#define SECTION_ENDS() __tsan_release(&sections)
#define SECTIONS_HAVE_ENDED() __tsan_acquire(&sections)
#else
#define SECTION_ENDS() ((void)0)
#define SECTIONS_HAVE_ENDED() ((void)0)
#endif

// Without these, a child would wait for ever on readers that were not copied.
static void install_fork_handlers(void)
{
	pthread_atfork(urcu_bp_before_fork, urcu_bp_after_fork_parent, urcu_bp_after_fork_child);
}

void sj_reclaimer_init(struct sj_reclaimer *reclaimer, size_t threshold)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, install_fork_handlers);
	*reclaimer = (struct sj_reclaimer){.turn = PTHREAD_MUTEX_INITIALIZER,
					   .lock = PTHREAD_MUTEX_INITIALIZER,
					   .threshold = threshold};
}

void sj_rcu_read_lock(void)
{
	urcu_bp_read_lock();
}

void sj_rcu_read_unlock(void)
{
	SECTION_ENDS();
	urcu_bp_read_unlock();
}

void sj_rcu_defer(struct sj_reclaimer *reclaimer, struct sj_garbage *garbage, size_t bytes)
{
	pthread_mutex_lock(&reclaimer->lock);
	garbage->next = reclaimer->pile;
	reclaimer->pile = garbage;
	reclaimer->pile_bytes += bytes;
	reclaimer->bytes += bytes;
	pthread_mutex_unlock(&reclaimer->lock);
}

static void free_pile(struct sj_reclaimer *reclaimer)
{
	pthread_mutex_lock(&reclaimer->lock);
	struct sj_garbage *pile = reclaimer->pile;
	size_t bytes = reclaimer->pile_bytes;
	reclaimer->pile = NULL;
	reclaimer->pile_bytes = 0;
	pthread_mutex_unlock(&reclaimer->lock);
	if (!pile)
		return;
	urcu_bp_synchronize_rcu();
	SECTIONS_HAVE_ENDED();
	for (struct sj_garbage *next; pile; pile = next) {
		next = pile->next;
		pile->release(pile);
	}
	reclaimer->bytes -= bytes;
}

static bool is_due(const struct sj_reclaimer *reclaimer, enum sj_urgency urgency)
{
	return urgency == SJ_RECLAIM_ALL ||
	       atomic_load_explicit(&reclaimer->bytes, memory_order_relaxed) >=
		       reclaimer->threshold;
}

void sj_rcu_reclaim(struct sj_reclaimer *reclaimer, enum sj_urgency urgency)
{
	if (!is_due(reclaimer, urgency))
		return;
	if (urgency != SJ_RECLAIM_IF_IDLE)
		pthread_mutex_lock(&reclaimer->turn);
	else if (pthread_mutex_trylock(&reclaimer->turn))
		return;
	if (is_due(reclaimer, urgency))
		free_pile(reclaimer);
	pthread_mutex_unlock(&reclaimer->turn);
}
