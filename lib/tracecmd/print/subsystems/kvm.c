// SPDX-License-Identifier: MIT
/* KVM events: the reasons for leaving an x86 guest, by stock's names, and guests' addresses. */
#include "event/symbols.h"
#include "print/helpers.h"
#include "print/run.h"

enum {
	ISA_VMX = 1,
	ISA_SVM = 2
};

#define SVM_HIGH_EXITS 0x400

/* clang-format off */
static const char *const vmx_exits[] = {
	"EXCEPTION_NMI", "EXTERNAL_INTERRUPT", "TRIPLE_FAULT", [7] = "PENDING_INTERRUPT",
	"NMI_WINDOW", "TASK_SWITCH", "CPUID", [12] = "HLT", "INVD", "INVLPG", "RDPMC", "RDTSC",
	[18] = "VMCALL", "VMCLEAR", "VMLAUNCH", "VMPTRLD", "VMPTRST", "VMREAD", "VMRESUME",
	"VMWRITE", "VMOFF", "VMON", "CR_ACCESS", "DR_ACCESS", "IO_INSTRUCTION", "MSR_READ",
	"MSR_WRITE", [36] = "MWAIT_INSTRUCTION", [39] = "MONITOR_INSTRUCTION",
	"PAUSE_INSTRUCTION", "MCE_DURING_VMENTRY", [43] = "TPR_BELOW_THRESHOLD", "APIC_ACCESS",
	"EOI_INDUCED", [48] = "EPT_VIOLATION", "EPT_MISCONFIG", "INVEPT",
	[52] = "PREEMPTION_TIMER", [54] = "WBINVD", "XSETBV", "APIC_WRITE", [58] = "INVPCID",
	[62] = "PML_FULL", "XSAVES", "XRSTORS",
};

static const char *const svm_exits[] = {
	"READ_CR0", [0x03] = "READ_CR3", "READ_CR4", [0x08] = "READ_CR8", [0x10] = "WRITE_CR0",
	[0x13] = "WRITE_CR3", "WRITE_CR4", [0x18] = "WRITE_CR8", [0x20] = "READ_DR0", "READ_DR1",
	"READ_DR2", "READ_DR3", "READ_DR4", "READ_DR5", "READ_DR6", "READ_DR7",
	[0x30] = "WRITE_DR0", "WRITE_DR1", "WRITE_DR2", "WRITE_DR3", "WRITE_DR4", "WRITE_DR5",
	"WRITE_DR6", "WRITE_DR7", [0x40] = "EXCP_DE", "EXCP_DB", [0x43] = "EXCP_BP", "EXCP_OF",
	"EXCP_BR", "EXCP_UD", "EXCP_NM", "EXCP_DF", [0x4a] = "EXCP_TS", "EXCP_NP", "EXCP_SS",
	"EXCP_GP", "EXCP_PF", [0x50] = "EXCP_MF", "EXCP_AC", "EXCP_MC", "EXCP_XF",
	[0x60] = "INTR", "NMI", "SMI", "INIT", "VINTR", "CR0_SEL_WRITE", "IDTR_READ", "GDTR_READ",
	"LDTR_READ", "TR_READ", "IDTR_WRITE", "GDTR_WRITE", "LDTR_WRITE", "TR_WRITE", "RDTSC",
	"RDPMC", "PUSHF", "POPF", "CPUID", "RSM", "IRET", "SWINT", "INVD", "PAUSE", "HLT",
	"INVLPG", "INVLPGA", "IOIO", "MSR", "TASK_SWITCH", "FERR_FREEZE", "SHUTDOWN", "VMRUN",
	"VMMCALL", "VMLOAD", "VMSAVE", "STGI", "CLGI", "SKINIT", "RDTSCP", "ICEBP", "WBINVD",
	"MONITOR", "MWAIT", "MWAIT_COND", "XSETBV",
};
/* clang-format on */

static const char *svm_exit_name(uint64_t reason)
{
	static const char *const high[] = { "NPF", "AVIC_INCOMPLETE_IPI",
					    "AVIC_UNACCELERATED_ACCESS" };

	if (reason < ARRAY_SIZE(svm_exits))
		return svm_exits[reason];
	if (reason - SVM_HIGH_EXITS < ARRAY_SIZE(high))
		return high[reason - SVM_HIGH_EXITS];
	return reason == UINT32_MAX ? "ERR" : NULL;
}

void helper_kvm_exit(const struct expr *call, const struct print_run *run, struct buf *out)
{
	uint64_t isa = expr_number(call->a, run), reason = expr_number(call->b, run);

	if (isa != ISA_VMX && isa != ISA_SVM) {
		buf_add_str(out, "UNKNOWN-ISA");
	} else if (isa == ISA_VMX && reason < ARRAY_SIZE(vmx_exits) && vmx_exits[reason]) {
		buf_add_str(out, vmx_exits[reason]);
	} else if (isa == ISA_SVM && svm_exit_name(reason)) {
		buf_add_str(out, "EXIT_");
		buf_add_str(out, svm_exit_name(reason));
	} else {
		buf_add_str(out, "UNKNOWN (");
		buf_add_unsigned(out, reason);
		buf_add_char(out, ')');
	}
}

void helper_guest_symbol(const struct expr *call, const struct print_run *run, struct buf *out)
{
	int32_t pid = event_pid(run->input->event, run->data, run->size);
	const struct map_entry *guest = map_find(run->guests, (uint32_t)pid);
	uint64_t address = expr_number(call->a, run);
	struct symbol symbol;

	if (!guest || !symbols_find(catalog_symbols(guest->ptr), address, &symbol))
		return;
	buf_add_char(out, ' ');
	buf_add(out, symbol.name, symbol.name_length);
	if (address != symbol.address)
		buf_add_hex(out, "+0x", address - symbol.address, 1);
}
