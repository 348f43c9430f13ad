#pragma once

#include "bpf-probe.h"

/* A BTF file of just those of the running kernel's types that @image names, or -1. */
int kernel_types_open(const struct bpf_image *image);
