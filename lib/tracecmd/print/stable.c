// SPDX-License-Identifier: MIT
/* Enums that kernels leave unresolved in their formats, and whose values have never changed. */
#include "print/compiler.h"

/* Each is written as in C, less the commas. */
static const char *const known_to_stock[] = {
	"false true NULL=0",
	"HI_SOFTIRQ TIMER_SOFTIRQ NET_TX_SOFTIRQ NET_RX_SOFTIRQ BLOCK_SOFTIRQ BLOCK_IOPOLL_SOFTIRQ "
	"IRQ_POLL_SOFTIRQ=5 TASKLET_SOFTIRQ SCHED_SOFTIRQ HRTIMER_SOFTIRQ RCU_SOFTIRQ",
	"HRTIMER_NORESTART HRTIMER_RESTART",
	NULL,
};

static const char *const others[] = {
	"HRTIMER_MODE_ABS HRTIMER_MODE_REL HRTIMER_MODE_ABS_PINNED HRTIMER_MODE_REL_PINNED "
	"HRTIMER_MODE_ABS_SOFT HRTIMER_MODE_REL_SOFT HRTIMER_MODE_ABS_PINNED_SOFT "
	"HRTIMER_MODE_REL_PINNED_SOFT HRTIMER_MODE_ABS_HARD HRTIMER_MODE_REL_HARD "
	"HRTIMER_MODE_ABS_PINNED_HARD HRTIMER_MODE_REL_PINNED_HARD",
	"IOPRIO_CLASS_NONE IOPRIO_CLASS_RT IOPRIO_CLASS_BE IOPRIO_CLASS_IDLE IOPRIO_CLASS_INVALID=7",
	"TCP_ESTABLISHED=1 TCP_SYN_SENT TCP_SYN_RECV TCP_FIN_WAIT1 TCP_FIN_WAIT2 TCP_TIME_WAIT "
	"TCP_CLOSE TCP_CLOSE_WAIT TCP_LAST_ACK TCP_LISTEN TCP_CLOSING TCP_NEW_SYN_RECV",
	"IPPROTO_IP IPPROTO_ICMP IPPROTO_TCP=6 IPPROTO_UDP=17 IPPROTO_DCCP=33 IPPROTO_SCTP=132",
	"NL80211_BAND_2GHZ NL80211_BAND_5GHZ NL80211_BAND_60GHZ NL80211_BAND_6GHZ",
	"WB_SYNC_NONE WB_SYNC_ALL",
	"nvme_fabrics_command=0x7f",
	"fscache_active_use fscache_active_use_modify fscache_active_unuse",
	"CMD_ASYNC=1",
	"PIPE_A PIPE_B PIPE_C PIPE_D",
	"DUMP_PREFIX_NONE DUMP_PREFIX_ADDRESS DUMP_PREFIX_OFFSET",
	"PARAVIRT_LAZY_NONE PARAVIRT_LAZY_MMU PARAVIRT_LAZY_CPU",
	"XEN_LAZY_NONE XEN_LAZY_MMU XEN_LAZY_CPU",
	"XEN_MC_FL_NONE XEN_MC_FL_BATCH XEN_MC_FL_ARGS XEN_MC_FL_CALLBACK",
	"XEN_MC_XE_OK XEN_MC_XE_BAD_OP XEN_MC_XE_NO_SPACE",
	"SCSI_PROT_NORMAL SCSI_PROT_READ_INSERT SCSI_PROT_WRITE_STRIP SCSI_PROT_READ_STRIP "
	"SCSI_PROT_WRITE_INSERT SCSI_PROT_READ_PASS SCSI_PROT_WRITE_PASS",
	"DID_OK DID_NO_CONNECT DID_BUS_BUSY DID_TIME_OUT DID_BAD_TARGET DID_ABORT DID_PARITY "
	"DID_ERROR DID_RESET DID_BAD_INTR DID_PASSTHROUGH DID_SOFT_ERROR DID_IMM_RETRY DID_REQUEUE "
	"DID_TRANSPORT_DISRUPTED DID_TRANSPORT_FAILFAST",
	"SAM_STAT_GOOD SAM_STAT_CHECK_CONDITION=0x2 SAM_STAT_CONDITION_MET=0x4 SAM_STAT_BUSY=0x8 "
	"SAM_STAT_INTERMEDIATE=0x10 SAM_STAT_INTERMEDIATE_CONDITION_MET=0x14 "
	"SAM_STAT_RESERVATION_CONFLICT=0x18 SAM_STAT_COMMAND_TERMINATED=0x22 "
	"SAM_STAT_TASK_SET_FULL=0x28 SAM_STAT_ACA_ACTIVE=0x30 SAM_STAT_TASK_ABORTED=0x40",
	NULL,
};

static bool find_in_enum(const char *text, struct token name, int64_t *ret)
{
	int64_t value = 0;

	for (struct token each = token_scan(text); each.kind != TOKEN_END; value++) {
		struct token next = token_after(each);

		if (next.kind == '=') {
			next = token_after(next);
			value = strtoll(next.text, NULL, 0);
			next = token_after(next);
		}
		if (token_equal(each, name)) {
			*ret = value;
			return true;
		}
		each = next;
	}
	return false;
}

static bool find_in_enums(const char *const *enums, struct token name, int64_t *ret)
{
	for (; *enums; enums++) {
		if (memmem(*enums, strlen(*enums), name.text, name.length) &&
		    find_in_enum(*enums, name, ret))
			return true;
	}
	return false;
}

bool find_stable_constant(const struct compiler *cc, struct token name, int64_t *ret)
{
	if (find_in_enums(known_to_stock, name, ret))
		return true;
	/* Where a table has the others, stock shows a number, and that is not wrong. */
	return (cc->job->kernel_style || !cc->in_table_key) && find_in_enums(others, name, ret);
}
