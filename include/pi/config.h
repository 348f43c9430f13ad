/*
 * What a static build may lack. Test these with "if", so that both sides are always compiled; the
 * compiler then drops the calls to what is not linked.
 */
#pragma once

#ifndef HAS_DECODER
#define HAS_DECODER 1
#endif
#define NO_DECODER \
	"this static build has no instruction decoder; use a dynamic one, or build it with a libZydis.a"

/* dlopen(), and with it the name service switch. */
#ifndef HAS_LOADER
#define HAS_LOADER 1
#endif
#define NO_LOADER "this static build cannot load a library; use a dynamic one"
