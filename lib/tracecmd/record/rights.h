/* SPDX-License-Identifier: MIT */
/*
 * Borrowing root's rights in a setuid program that runs as its real user. The
 * loan is to one thread, so files that others open meanwhile get no share of it.
 */
#ifndef RECORD_RIGHTS_H
#define RECORD_RIGHTS_H

#include <sys/types.h>

/* Return: the user to go back to, or -1 if nothing was borrowed. */
uid_t rights_borrow(void);
void rights_return(const uid_t *user);

/* Root's rights, if its saved user is root, until the end of the scope. */
#define WITH_ROOT_RIGHTS \
	__attribute__((cleanup(rights_return), unused)) const uid_t lender_ = rights_borrow()

#endif
