/* SPDX-License-Identifier: MIT */
#include "record/rights.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NO_USER ((uid_t)-1)

/* The C library's wrapper would change every thread. */
static long set_thread_user(uid_t user)
{
#ifdef SYS_setresuid32
	return syscall(SYS_setresuid32, NO_USER, user, NO_USER);
#else
	return syscall(SYS_setresuid, NO_USER, user, NO_USER);
#endif
}

uid_t rights_borrow(void)
{
	uid_t real, effective, saved;

	if (getresuid(&real, &effective, &saved) || effective == 0 || saved != 0)
		return NO_USER;
	return set_thread_user(0) ? NO_USER : effective;
}

void rights_return(const uid_t *user)
{
	/* Going on as root would be worse than any loss of data. */
	if (*user != NO_USER && set_thread_user(*user))
		abort();
}
