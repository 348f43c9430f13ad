// A switch in each form that compilers give it, and its table. The seed of arm64.c.
	adrp	x2, bytes
	add	x2, x2, :lo12:bytes
	stp	x2, x30, [sp, -16]!
	cmp	w0, 2
	b.hi	last
	ldrb	w0, [x2, w0, uxtw]
	adr	x1, first
	add	x0, x1, w0, sxtb 2
	br	x0
first:	ldp	x2, x30, [sp], 16
	and	x3, x3, 1
	adr	x1, second
	ldrb	w0, [x2, x3]
	add	x1, x1, x0, lsl 2
	br	x1
second:	ldadd	w0, w1, [x2]
	adr	x2, words
	ldrsw	x0, [x2, x3, lsl 2]
	add	x1, x2, x0
	br	x1
last:	ld1	{v0.16b}, [x1], x2
	ret
bytes:	.byte	0, (second - first) / 4, (last - first) / 4, 0
words:	.word	first - words, last - words
