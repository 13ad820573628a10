// SPDX-License-Identifier: MIT
#include "net/vm/machine.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/io.h"
#include "net/address.h"

#define PATH_BYTES 512
#define MAX_TEXT_BYTES MIB
#define KVM_DEBUG_DIR "/sys/kernel/debug/kvm"

#define cleanup_glob __attribute__((cleanup(globfree)))

static const char *read_text(const char *path, struct buf *text)
{
	text->len = 0;
	tcmd_error_destroy(io_read_file(path, MAX_TEXT_BYTES, text));
	return buf_str(text);
}

/* The number that the last directory of @path is named by. */
static pid_t id_before_file(const char *path)
{
	const char *directory = memrchr(path, '/', strrchr(path, '/') - path);

	return (pid_t)strtol(directory + 1, NULL, 10);
}

/* QEMU takes "guest-cid=3", and libvirt gives it {"guest-cid":3}. */
static void parse_argument(const char *previous, const char *argument, struct net_vm *vm)
{
	const char *cid = strstr(argument, "guest-cid");

	if (cid)
		vm->cid = strtoul(cid + strcspn(cid, "0123456789"), NULL, 10);
	if (str_equal(previous, "-name") || str_equal(previous, "--name")) {
		const char *name =
			argument + (str_has_prefix(argument, "guest=") ? strlen("guest=") : 0);

		snprintf(vm->name, sizeof(vm->name), "%.*s", (int)strcspn(name, ","), name);
	}
}

static struct net_vm parse_command_line(const struct buf *text)
{
	struct bytes in = bytes_over(text->data, text->len, false, "command line");
	struct net_vm vm = {};
	const char *previous;

	if (!bytes_cstr(&in, &previous) || (!strstr(previous, "qemu") && !strstr(previous, "kvm")))
		return vm;
	for (const char *argument; bytes_cstr(&in, &argument); previous = argument)
		parse_argument(previous, argument, &vm);
	return vm;
}

struct net_vm net_vm_find(const char *name, uint32_t cid)
{
	cleanup_glob glob_t found = {};
	cleanup_buf struct buf text = {};

	glob("/proc/[0-9]*/cmdline", GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		read_text(found.gl_pathv[i], &text);

		struct net_vm vm = parse_command_line(&text);

		if (vm.cid && (name ? str_equal(vm.name, name) : vm.cid == cid)) {
			vm.pid = id_before_file(found.gl_pathv[i]);
			return vm;
		}
	}
	return (struct net_vm){};
}

static int compare_versions(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

/*
 * KVM names a CPU by its APIC id. The ids rise with the guest's own numbers, but have gaps where
 * the count of cores or threads is no power of two.
 */
static void list_kvm_cpus(const struct net_vm *vm, glob_t *found)
{
	char pattern[PATH_BYTES];

	snprintf(pattern, sizeof(pattern), KVM_DEBUG_DIR "/%d-*/vcpu*", vm->pid);
	if (!glob(pattern, GLOB_NOSORT, NULL, found))
		qsort((void *)found->gl_pathv, found->gl_pathc, sizeof(*found->gl_pathv),
		      compare_versions);
}

static bool read_kvm_number(const glob_t *kvm_cpus, uint32_t cpu, const char *file, int64_t *ret)
{
	cleanup_buf struct buf text = {};
	char path[PATH_BYTES];

	if (cpu >= kvm_cpus->gl_pathc)
		return false;
	snprintf(path, sizeof(path), "%s/%s", kvm_cpus->gl_pathv[cpu], file);
	if (!*read_text(path, &text))
		return false;
	*ret = strtoll(text.data, NULL, 10);
	return true;
}

static void find_threads_in_kvm(const struct net_vm *vm, uint32_t cpus, int32_t *pids)
{
	cleanup_glob glob_t kvm_cpus = {};
	int64_t pid;

	list_kvm_cpus(vm, &kvm_cpus);
	for (uint32_t cpu = 0; cpu < cpus; cpu++)
		if (read_kvm_number(&kvm_cpus, cpu, "pid", &pid) && pid > 0)
			pids[cpu] = (int32_t)pid;
}

/* With debug-threads=on, which libvirt sets, QEMU names them "CPU 0/KVM" and so on. */
static void find_threads_by_name(const struct net_vm *vm, uint32_t cpus, int32_t *pids)
{
	cleanup_glob glob_t found = {};
	cleanup_buf struct buf text = {};
	char pattern[PATH_BYTES];

	snprintf(pattern, sizeof(pattern), "/proc/%d/task/*/comm", vm->pid);
	glob(pattern, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *name = read_text(found.gl_pathv[i], &text);
		char *end;

		if (!str_has_prefix(name, "CPU "))
			continue;

		unsigned long cpu = strtoul(name + strlen("CPU "), &end, 10);

		if (*end == '/' && cpu < cpus)
			pids[cpu] = id_before_file(found.gl_pathv[i]);
	}
}

struct tcmd_error *net_vm_describe(const struct net_vm *vm, const char *label, uint64_t trace_id,
				   uint32_t cpus, struct dat_meta *meta)
{
	cleanup_free int32_t *pids = calloc(cpus, sizeof(*pids));

	if (!pids)
		return error_nomem();
	for (uint32_t cpu = 0; cpu < cpus; cpu++)
		pids[cpu] = -1;
	if (vm->pid) {
		find_threads_by_name(vm, cpus, pids);
		find_threads_in_kvm(vm, cpus, pids);
	}
	return dat_meta_add_guest(meta, &(struct dat_guest){ label, trace_id, cpus, pids });
}

bool net_vm_read_tsc(const struct net_vm *vm, uint32_t cpu, struct dat_shift_sample *sample)
{
	cleanup_glob glob_t kvm_cpus = {};
	int64_t offset, ratio = 1, fraction_bits = 0;

	if (vm->pid)
		list_kvm_cpus(vm, &kvm_cpus);
	if (!read_kvm_number(&kvm_cpus, cpu, "tsc-offset", &offset))
		return false;
	read_kvm_number(&kvm_cpus, cpu, "tsc-scaling-ratio", &ratio);
	read_kvm_number(&kvm_cpus, cpu, "tsc-scaling-ratio-frac-bits", &fraction_bits);

	/* A ratio of one is stored as such, since readers multiply in 64 bits. */
	bool unscaled =
		fraction_bits < 0 || fraction_bits > 62 || ratio == INT64_C(1) << fraction_bits;

	sample->offset = (int64_t) - (uint64_t)offset;
	sample->scale = unscaled ? 1 : ratio;
	sample->fraction_bits = unscaled ? 0 : fraction_bits;
	return true;
}
