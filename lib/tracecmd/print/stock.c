// SPDX-License-Identifier: MIT
/*
 * The events that stock's plug-ins print in a form of their own. Most are just another print
 * format. An event that lacks a field of one tries the next, and at last keeps its own.
 */
#include "print/event_printer.h"

#define WAKEUP(more, arguments) "\"%s:%d [%d]" more "\", REC->comm, REC->pid, REC->prio" arguments
#define TIMER_START(timer)                                                              \
	"\"hrtimer=0x%llx function=%s expires=%llu softexpires=%llu\", REC->" timer "," \
	"rewrite_timer_function(REC->function), REC->expires, REC->softexpires"
#define TIMER_EXPIRY(timer)                                                  \
	"\"hrtimer=0x%llx now=%llu function=%s\", REC->" timer ", REC->now," \
	"rewrite_timer_function(REC->function)"

#define GUEST_ADDRESS(field) "REC->" field ", rewrite_guest_symbol(REC->" field ")"
#define KVM_PAGE(prefix, arguments)                                                       \
	"\"" prefix "%u q%u%s %s%s %spae %snxe %swp%s%s%s root %u %s\"," arguments        \
	"REC->role & 15, REC->role >> 5 & 3, REC->role & 1 << 7 ? \" direct\" : \"\", ({" \
	"	const char *access[] = { \"---\", \"--x\", \"w--\", \"w-x\", \"-u-\", \"-ux\"," \
	"				 \"wu-\", \"wux\" };"                                                        \
	"	access[REC->role >> 8 & 7]; }),"                                                \
	"REC->role & 1 << 11 ? \" invalid\" : \"\", REC->role & 1 << 4 ? \"\" : \"!\","   \
	"REC->role & 1 << 12 ? \"\" : \"!\", REC->role & 1 << 13 ? \"\" : \"!\","         \
	"REC->role & 1 << 14 ? \" smep\" : \"\", REC->role & 1 << 15 ? \" smap\" : \"\"," \
	"REC->role >> 24 ? \" smm\" : \"\", REC->root_count, REC->unsync ? \"unsync\" : \"sync\""
#define KVM_NESTED(prefix, arguments)                                                              \
	"\"" prefix "reason %s info1 %llx info2 %llx int_info %llx int_info_err %llx\"," arguments \
	"rewrite_kvm_exit(REC->isa, REC->exit_code), REC->exit_info1, REC->exit_info2,"            \
	"REC->exit_int_info, REC->exit_int_info_err"

static const struct {
	const char *system, *name, *format;
} rewrites[] = {
	{ "sched", "sched_wakeup",
	  WAKEUP(" success=%d CPU:%03u", ", REC->success, REC->target_cpu") },
	{ "sched", "sched_wakeup", WAKEUP(" CPU:%03u", ", REC->target_cpu") },
	{ "sched", "sched_wakeup", WAKEUP(" success=%d", ", REC->success") },

	{ "timer", "hrtimer_start", TIMER_START("hrtimer") },
	{ "timer", "hrtimer_start", TIMER_START("timer") },
	{ "timer", "hrtimer_expire_entry", TIMER_EXPIRY("hrtimer") },
	{ "timer", "hrtimer_expire_entry", TIMER_EXPIRY("timer") },

	{ "tlb", "tlb_flush",
	  "\"pages=%ld reason=%s (%d)\", REC->pages, (unsigned)REC->reason > 3 ? \"\" :"
	  "__print_symbolic(REC->reason, { 0, \"flush on task switch\" },"
	  "{ 1, \"remote shootdown\" }, { 2, \"local shootdown\" }, { 3, \"local mm shootdown\" }),"
	  "REC->reason" },

	{ "kvm", "kvm_entry", "\" vcpu %u rip 0x%llx%s\", REC->vcpu_id," GUEST_ADDRESS("rip") },
	{ "kvm", "kvm_entry", "\" vcpu %u\", REC->vcpu_id" },
	{ "kvm", "kvm_exit",
	  "\"reason %s rip 0x%llx%s info %llx %llx\", rewrite_kvm_exit(REC->isa, REC->exit_reason)," GUEST_ADDRESS(
		  "guest_rip") ", REC->info1, REC->info2" },
	{ "kvm", "kvm_emulate_insn",
	  "\"%llx:%llx%s: %s%s\", REC->csbase," GUEST_ADDRESS(
		  "rip") ", __print_hex(REC->insn, REC->len),"
			 "REC->failed ? \" FAIL\" : \"\"" },
	{ "kvm", "kvm_nested_vmexit", KVM_NESTED(" rip %llx%s", GUEST_ADDRESS("rip") ",") },
	{ "kvm", "kvm_nested_vmexit_inject", KVM_NESTED("", "") },
	{ "kvmmmu", "kvm_mmu_get_page",
	  KVM_PAGE("%s sp gfn %llx ", "REC->created ? \"new\" : \"existing\", REC->gfn,") },
	{ "kvmmmu", "kvm_mmu_sync_page", KVM_PAGE("", "") },
	{ "kvmmmu", "kvm_mmu_unsync_page", KVM_PAGE("", "") },
	{ "kvmmmu", "kvm_mmu_zap_page", KVM_PAGE("", "") },
	{ "kvmmmu", "kvm_mmu_prepare_zap_page", KVM_PAGE("", "") },

	{ "mac80211", "drv_bss_info_changed",
	  "\"%s vif:%s(%d)\\n%65sassoc:%d aid:%d cts:%d shortpre:%d shortslot:%d dtimper:%d \\n\""
	  "\"%65sbcnint:%d assoc_cap:%#x basic_rates:%#x enable_beacon:%d\\n\""
	  "\"%65sht_operation_mode:%d\", REC->wiphy_name, __get_str(vif_name), REC->vif_type, \"\","
	  "REC->assoc, REC->aid, REC->cts, REC->shortpre, REC->shortslot, REC->dtimper, \"\","
	  "REC->bcnint, REC->assoc_cap, REC->basic_rates, REC->enable_beacon, \"\","
	  "REC->ht_operation_mode" },
};

/* The kernel's table of state letters has changed over the years, so it comes from the format. */
static void add_task_state(const struct table *letters, uint64_t state, struct buf *out)
{
	size_t start = out->len;

	/* Higher bits only qualify a state in the low byte. Alone, they are the state. */
	if (state & 0xff)
		state &= 0xff;
	for (size_t i = 0; i < letters->count && state; i++) {
		const struct table_entry *entry = &letters->entries[i];

		if (!entry->key || (state & entry->key) != entry->key)
			continue;
		if (out->len > start)
			buf_add_char(out, '|');
		buf_add(out, entry->name.data, entry->name.length);
		state &= ~entry->key;
	}
	if (out->len == start)
		buf_add_char(out, 'R');
}

struct switch_parts {
	const struct program *before, *after;
	const struct table *letters;
};

static void print_switch(const struct event_printer *how, const struct print_run *run,
			 struct buf *out)
{
	const struct switch_parts *parts = how->detail;

	program_run(parts->before, run, out);
	add_task_state(parts->letters, event_printer_number(how, run, 0), out);
	program_run(parts->after, run, out);
}

static bool event_printer_switch(struct event_printer *how, struct compilation *job)
{
	static const struct table_entry usual_entries[] = {
		{ 1, { "S", 1 } },  { 2, { "D", 1 } },	{ 4, { "T", 1 } },  { 8, { "t", 1 } },
		{ 16, { "X", 1 } }, { 32, { "Z", 1 } }, { 64, { "P", 1 } }, { 128, { "I", 1 } },
	};
	static const struct table usual = { .entries = usual_entries,
					    .count = ARRAY_SIZE(usual_entries) };
	struct switch_parts *parts = arena_alloc(job->arena, sizeof(*parts));

	if (!parts)
		return false;
	parts->letters = job->first_flags && job->first_flags->count ? job->first_flags : &usual;
	parts->before = compile_format(
		job, "\"%s:%d [%d] \", REC->prev_comm, REC->prev_pid, REC->prev_prio");
	parts->after = compile_format(
		job, "\" ==> %s:%d [%d]\", REC->next_comm, REC->next_pid, REC->next_prio");
	how->detail = parts;
	return parts->before && parts->after &&
	       event_printer_use(how, job->event, print_switch, "prev_state");
}

static void print_allocation(const struct event_printer *how, const struct print_run *run,
			     struct buf *out)
{
	print_symbol(run, event_printer_number(how, run, 0), SYMBOL_CALL_SITE, out);
	program_run(how->program, run, out);
}

static bool is_allocation(const char *name)
{
	static const char *const names[] = {
		"kfree",
		"kmalloc",
		"kmalloc_node",
		"kmem_cache_alloc",
		"kmem_cache_alloc_node",
		"kmem_cache_free",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (str_equal(name, names[i]))
			return true;
	}
	return false;
}

enum {
	FUTEX_OP,
	FUTEX_UADDR,
	FUTEX_VAL,
	FUTEX_UTIME,
	FUTEX_UADDR2,
	FUTEX_VAL3
};

static void print_futex(const struct event_printer *how, const struct print_run *run,
			struct buf *out)
{
	/* Each letter picks an argument: a capital one is a count, shown in decimal. */
	static const char letters[] = "avVtTb3";
	static const struct {
		const char *label;
		uint8_t field;
	} arguments[] = {
		{ " uaddr=0x", FUTEX_UADDR }, { " val=0x", FUTEX_VAL },
		{ " val=", FUTEX_VAL },	      { " utime=0x", FUTEX_UTIME },
		{ " val2=", FUTEX_UTIME },    { " uaddr2=0x", FUTEX_UADDR2 },
		{ " val3=0x", FUTEX_VAL3 },
	};
	static const char *const operations[][2] = {
		{ "WAIT", "avt" },
		{ "WAKE", "aV" },
		{ "FD", "aV" },
		{ "REQUEUE", "aVTb" },
		{ "CMP_REQUEUE", "aVTb3" },
		{ "WAKE_OP", "aVTb3" },
		{ "LOCK_PI", "at" },
		{ "UNLOCK_PI", "a" },
		{ "TRYLOCK_PI", "a" },
		{ "WAIT_BITSET", "avt3" },
		{ "WAKE_BITSET", "aV3" },
		{ "WAIT_REQUEUE_PI", "avtb3" },
		{ "CMP_REQUEUE_PI", "aVTb3" },
	};
	const uint32_t private_flag = 128, realtime_flag = 256;
	uint32_t op = (uint32_t)event_printer_number(how, run, FUTEX_OP);
	uint32_t command = op & ~(private_flag | realtime_flag);

	if (command >= ARRAY_SIZE(operations)) {
		program_run(how->program, run, out);
		return;
	}
	buf_add_str(out, "op=FUTEX_");
	buf_add_str(out, operations[command][0]);
	if (op & private_flag)
		buf_add_str(out, "|FUTEX_PRIVATE_FLAG");
	if (op & realtime_flag)
		buf_add_str(out, "|FUTEX_CLOCK_REALTIME");
	for (const char *letter = operations[command][1]; *letter; letter++) {
		size_t i = (size_t)(strchr(letters, *letter) - letters);
		uint64_t value = event_printer_number(how, run, arguments[i].field);

		if (*letter == 'V' || *letter == 'T') {
			buf_add_str(out, arguments[i].label);
			buf_add_unsigned(out, value);
		} else {
			buf_add_hex(out, arguments[i].label, value, 8);
		}
	}
}

static bool is_event(const struct tcmd_event *event, const char *system, const char *name)
{
	/* sched_wakeup_new is printed as sched_wakeup is. */
	const char *own_name = event->role == EVENT_ROLE_WAKEUP ? "sched_wakeup" : event->name;

	return str_equal(event->system, system) && str_equal(own_name, name);
}

bool event_printer_stock_rewrite(struct event_printer *how, struct compilation *job)
{
	const struct tcmd_event *event = job->event;

	if (event->role == EVENT_ROLE_SWITCH)
		return event_printer_switch(how, job);
	if (how->program && str_equal(event->system, "kmem") && is_allocation(event->name))
		return event_printer_use(how, event, print_allocation, "call_site");
	if (how->program && is_event(event, "syscalls", "sys_enter_futex"))
		return event_printer_use(how, event, print_futex, "op uaddr val utime uaddr2 val3");
	for (size_t i = 0; i < ARRAY_SIZE(rewrites); i++) {
		if (is_event(event, rewrites[i].system, rewrites[i].name) &&
		    event_printer_compile(how, job, rewrites[i].format))
			return true;
	}
	return false;
}
