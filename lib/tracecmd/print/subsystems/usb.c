// SPDX-License-Identifier: MIT
/*
 * What the USB host driver's formats call: rings, contexts and registers, as the xHCI
 * specification lays them out. Before Linux 5.14 the decoders took no buffer.
 */
#include "print/macros.h"

/* clang-format off */
const struct macro macros_usb[] = {
	MACRO(usb_speed_string, "speed", rewrite_name(speed, "UNKNOWN",
		{ 1, "low-speed" }, { 2, "full-speed" }, { 3, "high-speed" }, { 4, "wireless" },
		{ 5, "super-speed" }, { 6, "super-speed-plus" })),
	MACRO(usb_state_string, "state", rewrite_name(state, "UNKNOWN",
		{ 0, "not attached" }, { 1, "attached" }, { 2, "powered" }, { 3, "reconnecting" },
		{ 4, "unauthenticated" }, { 5, "default" }, { 6, "addressed" }, { 7, "configured" },
		{ 8, "suspended" })),
	MACRO(xhci_ring_type_string, "type", rewrite_name(type, "UNKNOWN", { 0, "CTRL" },
		{ 1, "ISOC" }, { 2, "BULK" }, { 3, "INTR" }, { 4, "STREAM" }, { 5, "CMD" },
		{ 6, "EVENT" })),
	MACRO(xhci_trb_type_string, "type", __print_symbolic(type, { 1, "Normal" },
		{ 2, "Setup Stage" }, { 3, "Data Stage" }, { 4, "Status Stage" }, { 5, "Isoch" },
		{ 6, "Link" }, { 7, "Event Data" }, { 8, "No-Op" }, { 9, "Enable Slot Command" },
		{ 10, "Disable Slot Command" }, { 11, "Address Device Command" },
		{ 12, "Configure Endpoint Command" }, { 13, "Evaluate Context Command" },
		{ 14, "Reset Endpoint Command" }, { 15, "Stop Ring Command" },
		{ 16, "Set TR Dequeue Pointer Command" }, { 17, "Reset Device Command" },
		{ 23, "No-Op Command" }, { 32, "Transfer Event" }, { 33, "Command Completion Event" },
		{ 34, "Port Status Change Event" }, { 35, "Bandwidth Request Event" },
		{ 36, "Doorbell Event" }, { 37, "Host Controller Event" },
		{ 38, "Device Notification Event" }, { 39, "MFINDEX Wrap Event" })),
	MACRO(xhci_trb_comp_code_string, "code", __print_symbolic(code, { 0, "Invalid" },
		{ 1, "Success" }, { 2, "Data Buffer Error" }, { 3, "Babble Detected" },
		{ 4, "USB Transaction Error" }, { 5, "TRB Error" }, { 6, "Stall Error" },
		{ 7, "Resource Error" }, { 8, "Bandwidth Error" }, { 9, "No Slots Available Error" },
		{ 10, "Invalid Stream Type Error" }, { 11, "Slot Not Enabled Error" },
		{ 12, "Endpoint Not Enabled Error" }, { 13, "Short Packet" }, { 14, "Ring Underrun" },
		{ 15, "Ring Overrun" }, { 17, "Parameter Error" }, { 19, "Context State Error" },
		{ 21, "Event Ring Full Error" }, { 23, "Missed Service Error" },
		{ 24, "Command Ring Stopped" }, { 25, "Command Aborted" }, { 26, "Stopped" },
		{ 27, "Stopped - Length Invalid" }, { 28, "Stopped - Short Packet" })),

	/* A flag's letter, which is a capital if it is set. */
	MACRO(rewrite_flag, "word bit letter", word >> bit & 1 ? letter - 32 : letter),
	MACRO(xhci_decode_trb, "_ _ f0 f1 f2 f3", xhci_decode_trb(f0, f1, f2, f3)),
	MACRO(xhci_decode_trb, "f0 f1 f2 f3", ({
		u32 type = f3 >> 10 & 63, slot = f3 >> 24, ep = f3 >> 16 & 31;
		u64 address = (u64)f1 << 32 | f0;
		int cycle = rewrite_flag(f3, 0, 'c'), ent = rewrite_flag(f3, 1, 'e');
		int chain = rewrite_flag(f3, 4, 'c'), ioc = rewrite_flag(f3, 5, 'i');
		int isp = rewrite_flag(f3, 2, 'i'), snoop = rewrite_flag(f3, 3, 's');
		int idt = rewrite_flag(f3, 6, 'i');
		const char *name = xhci_trb_type_string(type);
		const char *sizes = rewrite_printf("length %d TD size %d intr %d type '%s'",
			f2 & 0x1ffff, f2 >> 17 & 31, f2 >> 22, name);

		type == 1 || type == 5 || type == 7 || type == 8 ?
			rewrite_printf("Buffer %016llx %s flags %c:%c:%c:%c:%c:%c:%c:%c", address, sizes,
				rewrite_flag(f3, 9, 'b'), idt, ioc, chain, snoop, isp, ent, cycle) :
		type == 2 ? rewrite_printf(
			"bRequestType %02x bRequest %02x wValue %04x wIndex %04x wLength %d %s flags %c:%c:%c",
			f0 & 255, f0 >> 8 & 255, f0 >> 16, f1 & 0xffff, f1 >> 16, sizes, idt, ioc, cycle) :
		type == 3 ? rewrite_printf("Buffer %016llx %s flags %c:%c:%c:%c:%c:%c:%c", address,
			sizes, idt, ioc, chain, snoop, isp, ent, cycle) :
		type == 4 ? rewrite_printf("Buffer %016llx %s flags %c:%c:%c:%c", address, sizes, ioc,
			chain, ent, cycle) :
		type == 6 ? rewrite_printf("LINK %016llx intr %d type '%s' flags %c:%c:%c:%c", address,
			f2 >> 22, name, ioc, chain, rewrite_flag(f3, 1, 't'), cycle) :
		type >= 32 && type <= 39 ? rewrite_printf(
			"TRB %016llx status '%s' len %d slot %d ep %d type '%s' flags %c:%c", address,
			xhci_trb_comp_code_string(f2 >> 24), f2 & 0xffffff, slot, ep, name,
			rewrite_flag(f3, 2, 'e'), cycle) :
		type == 9 || type == 23 ? rewrite_printf("%s: flags %c", name, cycle) :
		type == 10 || type == 17 ? rewrite_printf("%s: slot %d flags %c", name, slot, cycle) :
		type == 11 || type == 12 ? rewrite_printf("%s: ctx %016llx slot %d flags %c:%c", name,
			address, slot, rewrite_flag(f3, 9, type == 11 ? 'b' : 'd'), cycle) :
		type == 13 ? rewrite_printf("%s: ctx %016llx slot %d flags %c", name, address, slot, cycle) :
		type == 14 ? rewrite_printf("%s: ctx %016llx slot %d ep %d flags %c:%c", name, address,
			slot, ep, rewrite_flag(f3, 9, 't'), cycle) :
		type == 15 ? rewrite_printf("%s: slot %d sp %d ep %d flags %c", name, slot,
			f3 >> 23 & 1, ep, cycle) :
		type == 16 ? rewrite_printf("%s: deq %016llx stream %d slot %d ep %d flags %c", name,
			address, f2 >> 16, slot, ep, cycle) :
		rewrite_printf("type '%s' -> raw %08x %08x %08x %08x", name, f0, f1, f2, f3); })),

	MACRO(xhci_decode_portsc, "_ port", xhci_decode_portsc(port)),
	MACRO(xhci_decode_portsc, "port", rewrite_printf(
		"0x%08x %s %s %s Link:%s PortSpeed:%d %sChange: %sWake: %s", port,
		port & 1 << 9 ? "Powered" : "Powered-off", port & 1 ? "Connected" : "Not-connected",
		port & 2 ? "Enabled" : "Disabled",
		rewrite_name(port >> 5 & 15, "Unknown", { 0, "U0" }, { 1, "U1" }, { 2, "U2" },
			{ 3, "U3" }, { 4, "Disabled" }, { 5, "RxDetect" }, { 6, "Inactive" },
			{ 7, "Polling" }, { 8, "Recovery" }, { 9, "Hot Reset" },
			{ 10, "Compliance mode" }, { 11, "Test mode" }, { 15, "Resume" }),
		port >> 10 & 15,
		__print_flags(port & 0x18, "", { 8, "OverCurrent " }, { 0x10, "In-Reset " }),
		__print_flags(port >> 17 & 255, "", { 1, "CSC " }, { 2, "PEC " }, { 4, "WRC " },
			{ 8, "OCC " }, { 16, "PRC " }, { 32, "PLC " }, { 64, "CEC " }, { 128, "CAS " }),
		__print_flags(port >> 25 & 7, "", { 1, "WCE " }, { 2, "WDE " }, { 4, "WOE " }))),

	MACRO(xhci_decode_doorbell, "_ slot bell", xhci_decode_doorbell(slot, bell)),
	MACRO(xhci_decode_doorbell, "slot bell", ({
		u32 ep = bell & 255;

		!slot ? rewrite_printf("Command Ring %d", bell) :
		rewrite_printf("Slot %d %s%s", slot,
			ep && ep < 32 ? rewrite_printf("ep%d%s", ep / 2, ep & 1 ? "in" : "out") :
				rewrite_printf("%s %d", ep < 248 ? "Reserved" : "Vendor Defined", ep),
			bell >> 16 ? rewrite_printf(" Stream %d", bell >> 16) : ""); })),

	MACRO(rewrite_endpoints, "bits", __print_flags(bits, "", { 1, " slot" }, { 2, " ep0" },
		{ 1U << 2, " 1out" }, { 1U << 3, " 1in" }, { 1U << 4, " 2out" },
		{ 1U << 5, " 2in" }, { 1U << 6, " 3out" }, { 1U << 7, " 3in" },
		{ 1U << 8, " 4out" }, { 1U << 9, " 4in" }, { 1U << 10, " 5out" },
		{ 1U << 11, " 5in" }, { 1U << 12, " 6out" }, { 1U << 13, " 6in" },
		{ 1U << 14, " 7out" }, { 1U << 15, " 7in" }, { 1U << 16, " 8out" },
		{ 1U << 17, " 8in" }, { 1U << 18, " 9out" }, { 1U << 19, " 9in" },
		{ 1U << 20, " 10out" }, { 1U << 21, " 10in" }, { 1U << 22, " 11out" },
		{ 1U << 23, " 11in" }, { 1U << 24, " 12out" }, { 1U << 25, " 12in" },
		{ 1U << 26, " 13out" }, { 1U << 27, " 13in" }, { 1U << 28, " 14out" },
		{ 1U << 29, " 14in" }, { 1U << 30, " 15out" }, { 1U << 31, " 15in" })),
	MACRO(xhci_decode_ctrl_ctx, "_ drop add", xhci_decode_ctrl_ctx(drop, add)),
	MACRO(xhci_decode_ctrl_ctx, "drop add", rewrite_printf("%s%s",
		drop ? rewrite_printf("Drop:%s, ", rewrite_endpoints(drop)) : "",
		add ? rewrite_printf("Add:%s", rewrite_endpoints(add)) : "")),

	MACRO(xhci_decode_slot_context, "_ info info2 tt state",
		xhci_decode_slot_context(info, info2, tt, state)),
	MACRO(xhci_decode_slot_context, "info info2 tt state", rewrite_printf(
		"RS %05x %s%s%s Ctx Entries %d MEL %d us Port# %d/%d "
		"[TT Slot %d Port# %d TTT %d Intr %d] Addr %d State %s", info & 0xfffff,
		rewrite_name(info >> 20 & 15, "UNKNOWN speed", { 1, "full-speed" }, { 2, "low-speed" },
			{ 3, "high-speed" }, { 4, "super-speed" }, { 5, "super-speed plus" }),
		info & 1 << 25 ? " multi-TT" : "", info & 1 << 26 ? " Hub" : "", info >> 27,
		info2 & 0xffff, info2 >> 16 & 255, info2 >> 24, tt & 255, tt >> 8 & 255, tt >> 16 & 3,
		tt >> 22, state & 255,
		rewrite_name(state >> 27, "reserved", { 0, "enabled/disabled" }, { 1, "default" },
			{ 2, "addressed" }, { 3, "configured" }))),

	MACRO(xhci_decode_ep_context, "_ info info2 deq tx",
		xhci_decode_ep_context(info, info2, deq, tx)),
	MACRO(xhci_decode_ep_context, "info info2 deq tx", rewrite_printf(
		"State %s mult %d max P. Streams %d %sinterval %d us max ESIT payload %d CErr %d "
		"Type %s %sburst %d maxp %d deq %016llx avg trb len %d",
		rewrite_name(info & 7, "INVALID", { 0, "disabled" }, { 1, "running" }, { 2, "halted" },
			{ 3, "stopped" }, { 4, "error" }),
		(info >> 8 & 3) + 1, info >> 10 & 31, info & 1 << 15 ? "LSA " : "",
		125 << (info >> 16 & 255), info >> 24 << 16 | tx >> 16, info2 >> 1 & 3,
		rewrite_name(info2 >> 3 & 7, "INVALID", { 1, "Isoc OUT" }, { 2, "Bulk OUT" },
			{ 3, "Int OUT" }, { 4, "Ctrl" }, { 5, "Isoc IN" }, { 6, "Bulk IN" },
			{ 7, "Int IN" }),
		info2 & 128 ? "HID" : "", info2 >> 8 & 255, info2 >> 16, deq, tx & 0xffff)),
	{},
};
/* clang-format on */
