/* SPDX-License-Identifier: MIT */
#include "cli/privilege.h"

#include <errno.h>
#include <unistd.h>

#include "base/util.h"
#include "private/error.h"

/* These take no path from the user, so they can simply run as root. */
static const char *const kernel_only[] = {
	"clear", "list",     "mark",  "options", "reset", "restart", "set",
	"show",	 "snapshot", "stack", "start",	 "stat",  "stop",    NULL,
};

/* These run as the user, and the recorder borrows the saved user's rights for tracefs alone. */
static const char *const recorders[] = { "extract", "profile", "record", "stream", NULL };

static bool is_listed(const char *const *list, const char *command)
{
	for (; command && *list; list++) {
		if (str_equal(*list, command))
			return true;
	}
	return false;
}

struct tcmd_error *privilege_settle(const char *command)
{
	uid_t user = getuid();
	uid_t owner = geteuid();
	gid_t group = getgid();

	if (user == owner && group == getegid())
		return NULL;

	bool stays = is_listed(kernel_only, command);
	bool borrows = stays || is_listed(recorders, command);

	if (setresgid(group, group, group) ||
	    setresuid(user, stays ? owner : user, borrows ? owner : user))
		return tcmd_error_from_errno(errno, "cannot give up the setuid rights");
	return NULL;
}
