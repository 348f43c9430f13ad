#!/usr/bin/perl
# Judges the rows of fixtures/stepping/stepper.c. objdump says what each instruction is, and the
# registers from before it ran say what it touched. Prints each false claim, then a line of counts.
use strict;
use warnings;
no warnings 'portable';
use integer;

my %WIDTHS = (BYTE => 1, WORD => 2, DWORD => 4, FWORD => 6, QWORD => 8, TBYTE => 10,
	OWORD => 16, XMMWORD => 16, YMMWORD => 32, ZMMWORD => 64);
my $PREFIX = qr/lock|rep\w*|notrack|bnd|data16|addr32|[cdefgs]s|rex\S*|\{\w+\}/;
my $ONLY_READS = qr/^(cmp[sbwdq]?|test|bt|push|call|jmp|i?mul|i?div|v?ldmxcsr|f(?!n?st|ist|xsave).*|xrstor.*|clflush.*)$/;
my $SLOT = 32;

my @rows = map { chomp; [split /\t/] } <>;
my %instructions;

# Each instruction gets a slot in one file. No-ops fill the slot, to bring objdump back into step.
sub disassemble {
	my ($word) = @_;
	my %seen;
	my @codes = grep { !$seen{$_}++ } map { (split / /)[1] }
		map { @$_[3 .. 5] } grep { $_->[1] == $word && $_->[2] ne 'untold' } @rows;
	return if !@codes;
	open my $file, '>:raw', 'slots' or die "slots: $!";
	print $file substr(pack('H*', $_) . "\x90" x $SLOT, 0, $SLOT) for @codes;
	close $file or die "slots: $!";
	my $machine = $word == 8 ? 'i386:x86-64' : 'i386';
	open my $listing, '-|', qw(objdump -D -w -b binary -M intel -m), $machine, 'slots' or die;
	while (<$listing>) {
		my ($at, $bytes, $text) = /^ *([0-9a-f]*[02468ace]0|0):\t([^\t]*)\t([^#\n]*)/ or next;
		$instructions{"$word $codes[hex($at) / $SLOT]"} = [scalar(() = $bytes =~ /\w\w/g), $text];
	}
	close $listing or die 'objdump failed';
}

sub moment {
	my ($word, $field) = @_;
	my ($ip, $code, @registers) = split / /, $field;
	my ($length, $text) = @{ $instructions{"$word $code"} };
	my ($prefixes, $name, $operands) = $text =~ /^((?:$PREFIX +)*)(\S+) *(.*?) *$/;
	my %value = map { /^[er]?(\w+)=(\w+)/; ($1, hex $2) } @registers;
	@value{qw(ip iz)} = (hex($ip) + $length, 0);
	return { ip => hex $ip, text => $text, prefixes => $prefixes, name => $name,
		operands => $operands, value => \%value, word => $word };
}

# Returns the address, and what it would be without a scaled index. Returns nothing for a vector.
sub evaluate {
	my ($moment, $sum) = @_;
	my ($address, $scaled) = (0, 0);
	while ($sum =~ /([-+]?)(\w+)(?:\*(\d))?/g) {
		my ($sign, $term, $scale) = ($1, $2, $3);
		my $value = $term =~ /^0x/ ? hex $term : $moment->{value}{ $term =~ s/^[er]|(?<=\d)d$//gr };
		return if !defined $value;
		$value *= ($scale // 1) * ($sign eq '-' ? -1 : 1);
		$address += $value;
		$scaled = $value if $scale;
	}
	my $mask = $moment->{word} == 4 || $sum =~ /\be[a-ds]\w\b|\br\d+d\b/ ? 0xffffffff : -1;
	return ($address & $mask, ($address - $scaled) & $mask);
}

# Returns each access as [op, width, address, base]. What cannot be known is 0.
sub accesses {
	my ($moment) = @_;
	my ($name, $word, $value) = @$moment{qw(name word value)};
	my @operands = split /,/, $moment->{operands};
	my @found;
	return if $name =~ /^(lea$|nop|prefetch)/;
	for my $i (0 .. $#operands) {
		$operands[$i] =~ /(?:(\w+) (?:PTR|BCST) )?(?:(\ws):(0x\w+)|(?:(\ws):)?\[(.*)\])/ or next;
		my ($size, $segment, $sum) = ($1, $2 // $4 // '', $3 // $5);
		my $is_masked = $moment->{operands} =~ /\{k\d\}/ && $sum !~ /mm/ || $name =~ /maskmov|^xsave|^xrstor/;
		my $width = $is_masked ? 0 : $size ? $WIDTHS{$size} : undef;
		my $is_store = $name eq 'xchg' || !$i && $name !~ $ONLY_READS;
		my ($address, $base) = $segment =~ /[fg]s/ ? () : evaluate($moment, $sum);
		push @found, [$is_store ? 'store' : 'load', $width, $address // 0, $base // 0];
	}
	push @found, ['store', $word, $value->{sp} - $word, 0] if $name =~ /^(push|call)/;
	push @found, ['load', $word, $value->{sp}, 0] if $name =~ /^(pop(f.?)?|ret)$/;
	push @found, ['load', $word, $value->{bp}, 0] if $name eq 'leave';
	return @found;
}

sub is_true {
	my ($claim, $now, $last, $earlier) = @_;
	my ($op, $ip, $address, $base, $width, $is_locked) = split / /, $claim;
	my $is_branch = $last->{name} =~ /^j(?!mp)/;
	if ($op eq 'none') {
		return $last->{value}{ip} == $now->{ip} && !accesses($last);
	}
	# A compare finishes together with its branch, and a repeated instruction stops in the middle.
	my $maker = $now->{prefixes} =~ /rep/ && hex $ip == $now->{ip} ? $now
		: $is_branch && $earlier->{name} =~ /^(cmp|test)$/ ? $earlier : $last;
	return 0 if $maker->{ip} != hex $ip;
	return 0 if $is_locked != ($maker->{text} =~ /^(lock|xchg)/ ? 1 : 0);
	return grep {
		$_->[0] eq $op && ($_->[1] // $width) == $width &&
			(!hex $address || hex $address == $_->[2]) && (!hex $base || hex $base == $_->[3])
	} accesses($maker);
}

disassemble(4);
disassemble(8);
my %counts = (false => 0, addresses => 0, untold => 0);
for my $row (@rows) {
	my ($place, $word, $claim, @moments) = @$row;
	if ($claim eq 'untold') {
		$counts{untold}++;
		next;
	}
	@moments = map { moment($word, $_) } @moments;
	$counts{addresses}++ if $claim =~ /^\w+ \w+ [^0]/;
	next if is_true($claim, @moments);
	$counts{false}++;
	print "$place: claimed '$claim' after ", join('; ', map { sprintf '%x %s', @$_{qw(ip text)} } @moments[2, 1]), "\n";
}
print "$counts{false} false, $counts{addresses} addresses, $counts{untold} untold, of ${\ scalar @rows}\n";
