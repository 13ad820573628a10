// SPDX-License-Identifier: MIT
#include "event/syscall_names.h"

#include <pthread.h>

#include "base/util.h"
#include "event/arch.h"
#include "event/syscall_table.h"

#define X32_BIT 0x40000000
#define ARM_PRIVATE_BASE 0xf0000

static const struct {
	enum syscall_table wide, narrow;
} tables[] = {
	[ARCH_X86] = { SYSCALL_X86_64, SYSCALL_I386 },
	[ARCH_ARM] = { SYSCALL_ARM64, SYSCALL_ARM },
	[ARCH_POWERPC] = { SYSCALL_PPC64, SYSCALL_PPC32 },
	[ARCH_S390] = { SYSCALL_S390X, SYSCALL_S390 },
	[ARCH_RISCV] = { SYSCALL_RISCV64, SYSCALL_RISCV32 },
};

static const char *const arm_private_names[] = { NULL,	  "breakpoint", "cacheflush", "usr26",
						 "usr32", "set_tls",	"get_tls" };

/* Filled on first use: as constants, these pointers would be relocated at every start. */
static const char *names[SYSCALL_TABLE_COUNT][SYSCALL_NUMBER_LIMIT];

static void fill_names(void)
{
	for (size_t row = 0; row < ARRAY_SIZE(syscall_rows); row++) {
		for (size_t table = 0; table < SYSCALL_TABLE_COUNT; table++) {
			int16_t number = syscall_rows[row].numbers[table];

			if (number >= 0)
				names[table][number] = syscall_rows[row].name;
		}
	}
}

const char *syscall_name(const struct tcmd_catalog *catalog, int64_t number, bool is_compat)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	enum arch arch = catalog_arch(catalog);

	if (arch == ARCH_UNKNOWN || number < 0)
		return NULL;

	enum syscall_table table =
		is_compat || catalog->long_bytes == 4 ? tables[arch].narrow : tables[arch].wide;

	if (table == SYSCALL_ARM &&
	    (uint64_t)(number - ARM_PRIVATE_BASE) < ARRAY_SIZE(arm_private_names))
		return arm_private_names[number - ARM_PRIVATE_BASE];
	if (table == SYSCALL_X86_64 && (number & X32_BIT)) {
		table = SYSCALL_X32;
		number -= X32_BIT;
	}
	pthread_once(&once, fill_names);
	return number < SYSCALL_NUMBER_LIMIT ? names[table][number] : NULL;
}

/* Whether @number is an exec in either table, and in which. */
static bool find_exec(const struct tcmd_catalog *catalog, int64_t number, bool may_be_execveat,
		      bool *ret_is_compat)
{
	for (int is_compat = 0; is_compat <= 1; is_compat++) {
		const char *name = syscall_name(catalog, number, is_compat) ?: "";

		if (str_equal(name, "execve") || (may_be_execveat && str_equal(name, "execveat"))) {
			*ret_is_compat = is_compat;
			return true;
		}
	}
	return false;
}

bool syscall_is_renumbered_exec(const struct tcmd_catalog *catalog, int64_t entry_number,
				int64_t exit_number, struct exec_change *ret)
{
	return entry_number != exit_number && catalog_arch(catalog) == ARCH_X86 &&
	       catalog->long_bytes == 8 &&
	       find_exec(catalog, entry_number, true, &ret->was_compat) &&
	       find_exec(catalog, exit_number, false, &ret->is_compat);
}
