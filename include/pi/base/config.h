/*
 * What a build may lack. Test these with "if", so that both sides are always compiled; the
 * compiler then drops the calls to what is not linked.
 */
#pragma once

#ifndef HAS_DECODER
#define HAS_DECODER 1
#endif
#define NO_DECODER_CAUSE "this build has no instruction decoder"
#define NO_DECODER_REMEDY "build it again with Zydis, as make advises"
#define NO_DECODER NO_DECODER_CAUSE "; " NO_DECODER_REMEDY

/* The text of most AArch64 instructions. */
#ifndef HAS_CAPSTONE
#define HAS_CAPSTONE 1
#endif

#ifndef HAS_BPF
#define HAS_BPF 1
#endif
#define NO_BPF_CAUSE "this build has no BPF"
#define NO_BPF_REMEDY "build it again with clang and libbpf, as make advises"

/* dlopen(), and with it the name service switch. */
#ifndef HAS_LOADER
#define HAS_LOADER 1
#endif
#define NO_LOADER_CAUSE "this static build cannot load a library"
#define NO_LOADER_REMEDY "use a dynamic one"
#define NO_LOADER NO_LOADER_CAUSE "; " NO_LOADER_REMEDY
