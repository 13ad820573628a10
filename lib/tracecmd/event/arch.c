// SPDX-License-Identifier: MIT
#include "event/arch.h"

#include "base/util.h"
#include "event/symbols.h"
#include "trace-dat/meta/options.h"

struct arch_sign {
	const char *prefix;
	enum arch arch;
};

/* Under linux32 a 64-bit kernel calls itself i686 or armv8l, so these tell only the family. */
static const struct arch_sign machines[] = {
	{ "x86_64", ARCH_X86 },
	{ "i386", ARCH_X86 },
	{ "i486", ARCH_X86 },
	{ "i586", ARCH_X86 },
	{ "i686", ARCH_X86 },
	{ "aarch64", ARCH_ARM },
	{ "arm", ARCH_ARM },
	{ "ppc", ARCH_POWERPC },
	{ "s390", ARCH_S390 },
	{ "riscv", ARCH_RISCV },
	{},
};

static const struct arch_sign systems[] = {
	{ "irq_vectors", ARCH_X86 },
	{ "x86_fpu", ARCH_X86 },
	{ "powerpc", ARCH_POWERPC },
	{ "s390", ARCH_S390 },
	{},
};

static const struct arch_sign events[] = {
	{ "sys_enter_arch_prctl", ARCH_X86 }, { "sys_enter_modify_ldt", ARCH_X86 },
	{ "sys_enter_arm64_", ARCH_ARM },     { "kvm_arm_", ARCH_ARM },
	{ "sys_enter_ppc", ARCH_POWERPC },    { "sys_enter_s390_", ARCH_S390 },
	{ "sys_enter_riscv_", ARCH_RISCV },   {},
};

/* The code at which system calls enter, and the wrappers around them. */
static const struct arch_sign functions[] = {
	{ "__x64_sys_", ARCH_X86 },	     { "__ia32_sys_", ARCH_X86 },
	{ "entry_SYSCALL_64", ARCH_X86 },    { "entry_INT80_", ARCH_X86 },
	{ "x86_64_start_kernel", ARCH_X86 }, { "i386_start_kernel", ARCH_X86 },
	{ "__arm64_sys_", ARCH_ARM },	     { "el0_svc", ARCH_ARM },
	{ "vector_swi", ARCH_ARM },	     { "ppc_rtas", ARCH_POWERPC },
	{ "ppc64_", ARCH_POWERPC },	     { "__s390x_sys_", ARCH_S390 },
	{ "pgm_check_handler", ARCH_S390 },  { "__riscv_sys_", ARCH_RISCV },
	{ "sys_riscv_", ARCH_RISCV },	     {},
};

static enum arch match(const struct arch_sign *signs, const char *text, size_t length)
{
	for (; length && signs->prefix; signs++) {
		if (*text == *signs->prefix && length >= strlen(signs->prefix) &&
		    !memcmp(text, signs->prefix, strlen(signs->prefix)))
			return signs->arch;
	}
	return ARCH_UNKNOWN;
}

static enum arch find_arch(const struct tcmd_catalog *catalog)
{
	const struct dat_option *uname = dat_meta_option(catalog->meta, DAT_OPT_UNAME);
	const char *space = uname ? strrchr(uname->data.data, ' ') : NULL;
	enum arch arch = ARCH_UNKNOWN;

	if (space)
		return match(machines, space + 1, strlen(space + 1));
	for (size_t i = 0; arch == ARCH_UNKNOWN && i < catalog->event_count; i++) {
		const struct tcmd_event *event = &catalog->events[i];

		arch = match(systems, event->system, strlen(event->system));
		if (arch == ARCH_UNKNOWN)
			arch = match(events, event->name, strlen(event->name));
	}
	if (arch != ARCH_UNKNOWN)
		return arch;

	const struct symbol_table *symbols = catalog_symbols(catalog);

	for (size_t i = 0; arch == ARCH_UNKNOWN && i < symbols_count(symbols); i++) {
		struct symbol symbol;

		symbols_at(symbols, i, &symbol);
		arch = match(functions, symbol.name, symbol.name_length);
	}
	return arch;
}

enum arch catalog_arch(const struct tcmd_catalog *catalog)
{
	/* Threads that race here find the same answer. */
	uint8_t *known = (uint8_t *)&catalog->arch;

	if (unlikely(!__atomic_load_n(known, __ATOMIC_RELAXED)))
		__atomic_store_n(known, find_arch(catalog), __ATOMIC_RELAXED);
	return __atomic_load_n(known, __ATOMIC_RELAXED);
}

const char *const timer_interrupt_entries[TIMER_INTERRUPT_ENTRIES] = {
	"asm_sysvec_apic_timer_interrupt",
	"apic_timer_interrupt",
	"el1h_64_irq",
	"el0t_64_irq",
};
