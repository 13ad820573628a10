// SPDX-License-Identifier: MIT
#include "support/unit.h"

#include <stdio.h>

#include "base/util.h"
#include "event/syscall_names.h"
#include "trace-dat/meta/options.h"

struct kernel {
	unsigned int long_bytes;
	const char *machine, *system, *symbol; /* each may be NULL */
	struct dat_meta *meta;
	struct tcmd_catalog *catalog;
};

static const struct tcmd_catalog *kernel_open(struct kernel *kernel)
{
	static const char format[] = "name: sample\nID: 9\nformat:\n\nprint fmt: \"\"\n";
	char text[128];

	assert_ok(dat_meta_create(&kernel->meta));
	kernel->meta->long_bytes = (uint8_t)kernel->long_bytes;
	if (kernel->machine) {
		snprintf(text, sizeof(text), "Linux host 6.1.0 %s", kernel->machine);
		assert_ok(dat_meta_add_option_text(kernel->meta, DAT_OPT_UNAME, text));
	}
	if (kernel->system)
		assert_ok(
			dat_meta_add_format(kernel->meta, kernel->system, format, strlen(format)));
	if (kernel->symbol) {
		snprintf(text, sizeof(text), "c0001000 T _text\nc0002000 T %s\n", kernel->symbol);
		assert_ok(dat_meta_set_text(kernel->meta, DAT_TEXT_KALLSYMS, text, strlen(text)));
	}
	assert_ok(catalog_create(kernel->meta, &kernel->catalog));
	return kernel->catalog;
}

static void kernel_close(struct kernel *kernel)
{
	catalog_destroy(kernel->catalog);
	dat_meta_destroy(kernel->meta);
}

static void assert_name(struct kernel kernel, int64_t number, bool is_compat, const char *name)
{
	assert_string_equal(syscall_name(kernel_open(&kernel), number, is_compat) ?: "unknown",
			    name);
	kernel_close(&kernel);
}

static void numbers_follow_the_traced_machine(void **state)
{
	static const struct {
		struct kernel kernel;
		int number, compat_number;
		const char *name;
	} calls[] = {
		{ { 8, "x86_64" }, 202, 240, "futex" },
		{ { 4, "i686" }, 240, 240, "futex" },
		{ { 8, "i686" }, 202, 240, "futex" },
		{ { 8, "aarch64" }, 98, 240, "futex" },
		{ { 8, "armv8l" }, 98, 240, "futex" },
		{ { 4, "armv7l" }, 240, 240, "futex" },
		{ { 8, "ppc64le" }, 221, 221, "futex" },
		{ { 8, "s390x" }, 208, 208, "setresuid" },
		{ { 8, "riscv64" }, 259, 259, "riscv_flush_icache" },
		{ { 8, "x86_64" }, 470, 470, "listns" },
		{ { 8, NULL, "irq_vectors" }, 202, 240, "futex" },
		{ { 8, NULL, "sched", "__arm64_sys_read" }, 98, 240, "futex" },
		{ { 4, NULL, NULL, "vector_swi" }, 322, 322, "openat" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		bool is_s390 = str_equal(calls[i].name, "setresuid");

		assert_name(calls[i].kernel, calls[i].number, false, calls[i].name);
		assert_name(calls[i].kernel, calls[i].compat_number, true,
			    is_s390 ? "setresuid32" : calls[i].name);
	}
	assert_name((struct kernel){ 8, "x86_64" }, 0x40000000 + 520, false, "execve");
	assert_name((struct kernel){ 4, "armv7l" }, 0xf0005, false, "set_tls");
}

static void what_the_trace_does_not_show_has_no_name(void **state)
{
	static const int64_t unused[] = { -1, 400, 520, 100000, 0xf0005, INT64_MIN, INT64_MAX };

	assert_name((struct kernel){ 8 }, 202, false, "unknown");
	assert_name((struct kernel){ 8, NULL, "sched", "schedule" }, 202, false, "unknown");
	assert_name((struct kernel){ 8, "mips64" }, 202, false, "unknown");
	for (size_t i = 0; i < ARRAY_SIZE(unused); i++)
		assert_name((struct kernel){ 8, "x86_64" }, unused[i], false, "unknown");
}

static void an_exec_on_x86_64_shows_both_tables(void **state)
{
	struct kernel x86 = { 8, "x86_64" }, arm = { 8, "aarch64" };
	const struct tcmd_catalog *catalog = kernel_open(&x86);
	struct exec_change change;

	assert_true(syscall_is_renumbered_exec(catalog, 59, 11, &change));
	assert_true(!change.was_compat && change.is_compat);
	assert_true(syscall_is_renumbered_exec(catalog, 11, 59, &change));
	assert_true(change.was_compat && !change.is_compat);
	assert_true(syscall_is_renumbered_exec(catalog, 322, 59, &change));
	assert_true(!change.was_compat && !change.is_compat);
	assert_true(syscall_is_renumbered_exec(catalog, 358, 11, &change));
	assert_true(change.was_compat && change.is_compat);
	assert_false(syscall_is_renumbered_exec(catalog, 11, 11, &change));
	assert_false(syscall_is_renumbered_exec(catalog, 59, 322, &change));
	assert_false(syscall_is_renumbered_exec(catalog, 0, 11, &change));
	assert_false(syscall_is_renumbered_exec(kernel_open(&arm), 221, 11, &change));
	kernel_close(&x86);
	kernel_close(&arm);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_follow_the_traced_machine),
		cmocka_unit_test(what_the_trace_does_not_show_has_no_name),
		cmocka_unit_test(an_exec_on_x86_64_shows_both_tables),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
