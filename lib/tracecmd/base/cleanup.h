/* SPDX-License-Identifier: MIT */
/*
 * Letting scope release temporaries:
 *
 *	cleanup_free char *text = strdup(name);
 *	cleanup_with(pool_destroy) struct pool *pool = NULL;
 *	...
 *	*ret = take_ptr(pool);
 *
 * Inline only, so cmd/ may use it too.
 */
#ifndef BASE_CLEANUP_H
#define BASE_CLEANUP_H

#include <stdlib.h>
#include <unistd.h>

#include <tracereel/base.h>

/* Make cleanup_with(@destroy) available for variables of the pointer type @type. */
#define DEFINE_CLEANUP(type, destroy)                                                            \
	static inline __attribute__((unused)) void destroy##_at_exit(__typeof__(type) *variable) \
	{                                                                                        \
		if (*variable)                                                                   \
			destroy(*variable);                                                      \
	}

#define cleanup_with(destroy) __attribute__((cleanup(destroy##_at_exit)))

static inline void free_at_exit(void *variable)
{
	free(*(void **)variable);
}

static inline void close_at_exit(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

DEFINE_CLEANUP(struct tcmd_error *, tcmd_error_destroy)

#define cleanup_free cleanup_with(free)
#define cleanup_close cleanup_with(close)
#define cleanup_error cleanup_with(tcmd_error_destroy)

/* Move ownership out of a variable. */
#define take_ptr(variable)                                \
	({                                                \
		__typeof__(variable) taken_ = (variable); \
		(variable) = NULL;                        \
		taken_;                                   \
	})

#define take_fd(variable)                \
	({                               \
		int taken_ = (variable); \
		(variable) = -1;         \
		taken_;                  \
	})

#endif
