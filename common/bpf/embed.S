/* Makes the contents of FILE into NAME, a struct bpf_image. */
	.section .rodata
	.balign 8
	.globl NAME
NAME:
	.quad 2f - 1f
1:	.incbin FILE
2:
	.section .note.GNU-stack, "", %progbits
