#!/usr/bin/env perl
# judge.pl TRUTH <ROWS: judges pi-sym's fields by what a fixture recorded of its own memory.
#
# ROWS have addr, loc and field, with short names and no header. It prints a row for each: the
# verdict, then the loc, the field and the true path. The verdict is "right", "wrong", "unnamed", or
# "unjudged" for a library's own member, of which the fixture knows nothing.
use strict;
use warnings;
no warnings 'portable';

my (%size, %members, @objects);

open my $truth, '<', $ARGV[0] or die "$ARGV[0]: $!\n";
while (<$truth>) {
	my ($kind, @words) = split;
	$size{$words[0]} = $words[1] if $kind eq 'type';
	push @{$members{$words[0]}}, [@words[1 .. 4]] if $kind eq 'member';
	push @objects, [hex $words[0], @words[1, 2]] if $kind eq 'object';
}
@objects = sort { $a->[0] <=> $b->[0] } @objects;

sub object_at {
	my ($address) = @_;
	my ($low, $high) = (0, scalar @objects);
	while ($low < $high) {
		my $middle = int(($low + $high) / 2);
		$objects[$middle][0] <= $address ? $low = $middle + 1 : ($high = $middle);
	}
	my $object = $low && $objects[$low - 1];
	return $object && $address < $object->[0] + $object->[1] ? $object : undef;
}

# The paths of members to a byte of a type. It adds to @$inner the true fields of the types inside.
# A path that ends in "?" goes on into a library's type.
sub paths {
	my ($type, $offset, $inner) = @_;
	my @paths;

	return $type eq '?' ? '?' : '' unless $members{$type};
	for (@{$members{$type}}) {
		my ($name, $start, $size, $kind) = @$_;
		next if $offset < $start || $offset >= $start + $size;
		push @$inner, "$kind\[]" if $name =~ /\[]$/ && !$members{$kind};
		my $within = $size{$kind} ? ($offset - $start) % $size{$kind} : $offset - $start;
		push @paths, map { ($name eq '-' ? '' : ".$name") . $_ } paths($kind, $within, $inner);
	}
	push @$inner, map { "$type$_" } @paths;
	return @paths;
}

# "a.{b|c.{d|e}}" stands for a.b, a.c.d and a.c.e.
sub alternatives {
	my ($field) = @_;
	return $field unless $field =~ /^(.*)\{([^{}]*)\}(.*)$/;
	my ($before, $choice, $after) = ($1, $2, $3);
	return map { alternatives("$before$_$after") } split /\|/, $choice;
}

sub is_true {
	my ($field, $root, $paths, $fields) = @_;

	for my $true (@$fields) {
		return 1 if $field eq $true || ($true =~ /^(.*)\?$/ && $field =~ /^\Q$1\E($|[.[])/);
	}
	# A container's own type may be outside the object, and a library's type may be inside it.
	return 0 if $members{$root} || $field eq "$root\[]";
	for my $path (@$paths) {
		return 1 if $path =~ /\?$/ || $field =~ /\Q$path\E$/;
	}
	return 0;
}

while (<STDIN>) {
	chomp;
	my ($address, $loc, $printed) = split /\t/;
	my $object = object_at(hex $address);
	my (@paths, @fields);
	(my $field = $printed) =~ s/\b(main\.|\w+::)//g;
	my ($root) = $field =~ /^([^.[]*)/;

	if ($object) {
		my ($start, $size, $type) = @$object;
		@paths = paths($type, (hex($address) - $start) % ($size{$type} || $size), \@fields);
		push @fields, "$type\[]" unless $members{$type};
	}
	my $verdict = $field eq '-' ? 'unnamed'
		: !$object ? ($members{$root} ? 'wrong' : 'unjudged')
		: (grep { is_true($_, $root, \@paths, \@fields) } alternatives($field)) ? 'right'
		: 'wrong';
	print join("\t", $verdict, $loc, $printed, $fields[-1] // '-'), "\n";
}
