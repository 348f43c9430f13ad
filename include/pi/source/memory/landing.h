/*
 * Where a timer's interrupt lands in a thread that is waiting for a load. A processor either lets
 * the load finish, or abandons it and starts it again afterwards.
 */
#pragma once

#include <pi/base/refusal.h>

enum landing { LANDING_AUTO, LANDING_ON, LANDING_AFTER };
/* The name of each landing by its value, followed by NULL. */
extern const char *const landing_names[];

/* Where the interrupts of a loop with one slow load landed. */
struct landing_trial {
	int err; /* a negative errno if there was no timer to be had */
	unsigned int on, after, in_loop;
};

/* Whether it differs among processors of our architecture. If not, it is always LANDING_AFTER. */
bool landing_varies(void);
/* Samples such a loop in the calling thread, for a few milliseconds. */
struct landing_trial landing_try(void);
/* Where most of the interrupts landed, or LANDING_AUTO if neither place had most. */
enum landing landing_shown(const struct landing_trial *trial);
/* Turns LANDING_AUTO into the landing to go by on this machine, by a trial if it takes one. */
enum landing landing_choose(enum landing asked);
/* Why @trial does not show @landing. It refuses nothing if it does show that. */
struct refusal landing_refusal(const struct landing_trial *trial, enum landing landing);
