/* SPDX-License-Identifier: MIT */
/* What the parameters of each system call are, and which classes of calls it is in. */
#ifndef EVENT_SYSCALL_SIGNATURES_H
#define EVENT_SYSCALL_SIGNATURES_H

#include "event/arch.h"
#include "event/flag_names.h"

#define SYSCALL_MAX_PARAMETERS 6
#define SYSCALL_PARAMETER_NAME_BYTES 32

/*
 * The events that a class of probes adds, with the memory behind a call's arguments, have names
 * that start so. One that is made at the call's entry goes on with the call's name, and names
 * its fields as the parameters. One that is made within the call has the two fields below.
 */
#define SYSCALL_DATA_PREFIX "sys_data_"
#define SYSCALL_DATA_ADDRESS "user_addr"
#define SYSCALL_DATA_VALUE "data"

/* An argv is in two events, and each has a field NAME_unread, with a bit for each string. */
#define SYSCALL_ARGV_FIRST 8
#define SYSCALL_ARGV_MOST 48
#define SYSCALL_ARGV_REST "rest"
#define SYSCALL_ARGV_UNREAD "_unread"

enum syscall_class {
	SYSCALL_CLASS_FILE = 1 << 0,
	SYSCALL_CLASS_NET = 1 << 1,
	SYSCALL_CLASS_PROCESS = 1 << 2,
};

enum parameter_kind {
	PARAMETER_POINTER, /* or any other word that is best shown in hex */
	/* These have 32 bits. */
	PARAMETER_INT,
	PARAMETER_UNSIGNED,
	PARAMETER_HEX,
	PARAMETER_OCTAL,
	PARAMETER_CREATION_MODE, /* it counts only if the flags before it create a file */
	PARAMETER_ID, /* a user's or a group's, or -1 */
	PARAMETER_FLAGS,
	/* These are as wide as a pointer. */
	PARAMETER_LONG,
	PARAMETER_SIZE,
	PARAMETER_LONG64, /* a 32-bit task passes it in two registers */
	/* These are pointers. */
	PARAMETER_PATH, /* a string that the kernel takes in as a struct filename */
	PARAMETER_TEXT, /* any other string */
	PARAMETER_BYTES,
	PARAMETER_ARGV,
	PARAMETER_ADDRESS, /* a struct sockaddr, whose length is the next parameter */
	PARAMETER_MSGHDR,
	PARAMETER_PEER, /* a struct sockaddr that the call fills in */
	PARAMETER_PEER_MSGHDR,
};

struct syscall_parameter {
	char name[SYSCALL_PARAMETER_NAME_BYTES]; /* the kernel's */
	enum parameter_kind kind;
	const struct flag_table *flags; /* of PARAMETER_FLAGS */
};

struct syscall_signature {
	const char *name; /* as programs know it: "fstat" for the kernel's "newfstat" */
	unsigned int classes;
	bool returns_address;
	unsigned int count;
	struct syscall_parameter parameters[SYSCALL_MAX_PARAMETERS];
};

/*
 * @name is a program's or the kernel's. @arch decides the values of flags and the order of
 * clone()'s parameters. Not cheap: ask once for each call. Return: false if it is not known.
 */
bool syscall_signature_find(const char *name, enum arch arch, struct syscall_signature *ret);

/* The name that the kernel's events may have for the call @name, or NULL if that is the same. */
const char *syscall_kernel_name(const char *name);

#endif
