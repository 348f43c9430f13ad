#!/usr/bin/perl
# listing.pl FILE <ROWS: judges the rows of fixtures/stepping/lister.c by objdump's listing of FILE.
# Prints each false row, then a line of counts. Words that objdump calls undefined are left out.
use strict;
use warnings;
no warnings 'portable';
use integer;
use FindBin;

require "$FindBin::Bin/arm64.pl";

my @registers = map { hex } split / /, scalar <STDIN> =~ s/\n//r;
my %rows = map { chomp; /^(\w+)\t(.*)/ } <STDIN>;
my %counts = map { $_ => 0 } qw(false instructions unknown addresses earlier);

# The registers as an instruction started, if @registers are those that it left. What it loaded is lost.
sub registers_before {
	my ($it) = @_;
	my @before = @registers;
	$before[$_] -= value_of($it->{step}, \@registers) for number_of($it->{base} // ());
	$before[$_] = 0xdead for @{ $it->{loaded} };
	return \@before;
}

sub fault_of {
	my ($it, $ip, $ahead, $back, $written, $target, $text) = @_;
	my $mask = 0;
	$mask |= 1 << $_ for @{ $it->{written} };
	return 'the access' if !is_true_of($ahead, $it, $ip, \@registers);
	return 'a missing address or width' if defined $it->{width} &&
		$ahead !~ sprintf '^\w+ \w+ %x 0 %d ', address_of($it, \@registers), $it->{width};
	return 'the access, looking back' if $back ne 'untold' && !is_true_of($back, $it, $ip, registers_before($it));
	return 'the written registers' if hex $written != $mask && $it->{name} ne 'hint';
	return 'the target' if hex $target != ($it->{target} // 0);
	# Capstone has its own way to spell the rest.
	return 'the text' if $it->{text} =~ /^(cas|swp|ldapr|(ld|st)(add|clr|eor|set|[su]m)|bti|(pac|aut)i.(sp|z|1716)$|reta)/ &&
		$text ne $it->{text};
	return;
}

open my $listing, '-|', qw(aarch64-linux-gnu-objdump -d -z), $ARGV[0] or die;
while (<$listing>) {
	my ($ip, $word, $text) = /^ *(\w+):\t(\w+) \t([^.].*)/ or next;
	my @fields = split /\t/, $rows{$ip} // next;
	$counts{instructions}++;
	if ($fields[0] eq 'untold') {
		$counts{unknown}++;
		next;
	}
	$counts{addresses}++ if $fields[0] =~ /^\w+ \w+ [^0]/;
	$counts{earlier}++ if $fields[1] =~ /^\w+ \w+ [^0]/;
	my $fault = fault_of(parse($text), hex $ip, @fields) // next;
	$counts{false}++;
	print "$ip: $word $text: $fault: ", join(' | ', @fields), "\n";
}
close $listing or die 'objdump failed';
print join(', ', map { "$counts{$_} $_" } qw(false unknown addresses earlier instructions)), "\n";
