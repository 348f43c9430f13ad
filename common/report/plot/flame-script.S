/* The flame graph's script, as a C string. */
	.section .rodata
	.globl flame_script
flame_script:
	.incbin "common/report/plot/flame.js"
	.byte 0
	.section .note.GNU-stack, "", %progbits
