/*
 * What depends on the processor that the build is for. The same three headers are in the folder of
 * each, and define the same names.
 */
#pragma once

#if defined(MACHINE_x86_64)
#include <pi/bpf/x86/numbers.bpf.h>
#include <pi/bpf/x86/registers.bpf.h>
#include <pi/bpf/x86/thread.bpf.h>
#elif defined(MACHINE_aarch64)
#include <pi/bpf/arm64/numbers.bpf.h>
#include <pi/bpf/arm64/registers.bpf.h>
#include <pi/bpf/arm64/thread.bpf.h>
#else
#error "there are no BPF headers for this processor"
#endif
