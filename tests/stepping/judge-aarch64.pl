#!/usr/bin/perl
# Judges the rows of fixtures/stepping/stepper.c. objdump says what each instruction is, and the
# registers from before it ran say what it touched. Prints each false claim, then a line of counts.
use strict;
use warnings;
no warnings 'portable';
use integer;
use FindBin;

require "$FindBin::Bin/arm64.pl";

my @rows = map { chomp; [split /\t/] } <>;
my %instructions;

sub word_of {
	return substr +(split / /, $_[0])[1], 0, 8;
}

sub disassemble {
	my %seen;
	my @words = grep { !$seen{$_}++ } map { word_of($_) } map { @$_[3, 4] } @rows;
	open my $file, '>:raw', 'words' or die "words: $!";
	print $file pack('H*', $_) for @words;
	close $file or die "words: $!";
	open my $listing, '-|', qw(objdump -D -z -b binary -m aarch64 words) or die;
	while (<$listing>) {
		my ($at, $text) = /^ *(\w+):\t\w+ \t(.*)/ or next;
		$instructions{ $words[hex($at) / 4] } = { %{ parse($text) }, listed_at => hex $at };
	}
	close $listing or die 'objdump failed';
}

sub moment {
	my ($ip, undef, @registers) = split / /, $_[0];
	my %it = %{ $instructions{ word_of($_[0]) } };
	$it{literal} += hex($ip) - $it{listed_at} if defined $it{literal};
	return [\%it, hex $ip, [map { hex s/.*=//r } @registers]];
}

disassemble();
my %counts = (false => 0, addresses => 0, untold => 0);
for my $row (@rows) {
	my ($place, undef, $claim, $now, $last) = @$row;
	my $is_ahead = $claim =~ s/^next //;
	if ($claim eq 'untold') {
		$counts{untold}++;
		next;
	}
	($now, $last) = (moment($now), moment($last));
	# The counts are of looking back, which is the one that can be misled by a jump.
	$counts{addresses}++ if !$is_ahead && $claim =~ /^\w+ \w+ [^0]/;
	next if $is_ahead ? is_true_of($claim, @$now) : $last->[1] + 4 == $now->[1] && is_true_of($claim, @$last);
	$counts{false}++;
	print "$place: claimed '$claim' ", $is_ahead ? "of $now->[0]{text}\n" : "after $last->[0]{text}\n";
}
print "$counts{false} false, $counts{addresses} addresses, $counts{untold} untold, of ${\ scalar @rows}\n";
