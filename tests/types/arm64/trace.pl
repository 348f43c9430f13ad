#!/usr/bin/env perl
# trace.pl ROOT PROGRAM: prints a row for every access that an AArch64 shop's own code makes outside
# the stack in one round. QEMU gives the registers and objdump the instructions, so the rows owe
# nothing to our decoder. ROOT has the libraries.
use strict;
use warnings;
no warnings 'portable';
use integer;
use FindBin;

require "$FindBin::Bin/../../stepping/arm64.pl";

my ($root, $program) = @ARGV;
my @qemu = ('qemu-aarch64', '-L', $root);
my @symbols = `aarch64-linux-gnu-nm -n $program`;
my ($truth) = map { /^(\w+) . (_ZL5)?truth(\.|$)/ ? hex $1 : () } @symbols;
my ($start, $end) = map { /^(\w+)/ ? hex $1 : () } (grep { /^\w+ [tT] / } @symbols)[0], $symbols[-1];
my %texts = map { /^ *(\w+):\t\w+ \t([^.].*)/ ? (hex $1, $2) : () } `aarch64-linux-gnu-objdump -d $program`;

# QEMU puts a program at the same address each time.
my ($ready) = `@qemu $program 0` =~ /^ready (\S+)/ or die "$program did not run\n";
my $bias = hex($ready) - $truth;
my $one_at_a_time = `qemu-aarch64 -h` =~ /-one-insn-per-tb/ ? '-one-insn-per-tb' : '-singlestep';
open my $log, '-|', @qemu, $one_at_a_time, '-d', 'cpu,nochain', qw(-D /dev/stdout -dfilter),
	sprintf('0x%x..0x%x', $bias + $start, $bias + $end), $program, 1 or die;

my ($is_ready, %instructions);
local $/ = 'PSTATE';
print "addr\tloc\tdata\n";
while (<$log>) {
	$is_ready ||= /^ready /m or next;
	my ($pc) = /PC=(\w+)/ or next;
	my $ip = hex($pc) - $bias;
	my $it = $instructions{$ip} //= parse($texts{$ip});
	next if !$it->{width};
	my @registers = map { hex } /(?:X\d\d|SP)=(\w+)/g;
	my $address = defined $it->{literal} ? $bias + $it->{literal} : address_of($it, \@registers);
	my $at = $address - $bias;
	my $is_static = $at >= 0 && $at < $end;
	next if !$is_static && $address >= $registers[31] - 512 && $address < $registers[31] + 8192;
	printf "0x%x\t%s+0x%x\t%s\n", $address, $program, $ip, $is_static ? sprintf('%s+0x%x', $program, $at) : '-';
}
close $log or die "$program failed\n";
