// SPDX-License-Identifier: MIT
#include "cursor/errors.h"

#include <inttypes.h>

#define MAX_DAMAGE_LINES 20

void cursor_errors_add(struct cursor_errors *errors, const struct tcmd_observer *observer,
		       struct tcmd_error *err)
{
	if (!err)
		return;
	if (tcmd_error_kind(err) != TCMD_ERROR_CORRUPT) {
		errors->failure = error_first(errors->failure, err);
		return;
	}
	if (errors->damage && !errors->is_quiet && errors->damage_count < MAX_DAMAGE_LINES)
		notice_warning(observer, "%s", tcmd_error_message(errors->damage));
	tcmd_error_destroy(errors->damage);
	errors->damage = err;
	errors->damage_count++;
}

struct tcmd_error *cursor_errors_result(const struct cursor_errors *errors)
{
	if (errors->failure || errors->damage_count <= MAX_DAMAGE_LINES)
		return tcmd_error_copy(errors->failure ?: errors->damage);
	return error_new(CORRUPT, "%s; 'trace-cmd verify' lists all %" PRIu64 " damaged places",
			 tcmd_error_message(errors->damage), errors->damage_count);
}

void cursor_errors_deinit(struct cursor_errors *errors)
{
	tcmd_error_destroy(errors->failure);
	tcmd_error_destroy(errors->damage);
}
