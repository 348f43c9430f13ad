# What a static build leaves out if it has no Zydis.
DECODER_SOURCES += $(filter-out %/arch.c %/cpu.c %/plt.c,$(wildcard common/arch/x86/*.c))
