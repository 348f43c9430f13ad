#pragma once

#include <bpf/btf.h>

#include <pi/bpf/probe.h>

/* Returns the descriptor of a BTF file that has only those of @kernel that @image names, or -1. */
int kernel_types_excerpt(const struct btf *kernel, const struct bpf_image *image);
