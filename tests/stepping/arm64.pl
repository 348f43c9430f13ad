# What objdump's text of an AArch64 instruction says that it does. Both checks of the decoder load it.
use strict;
use warnings;
no warnings 'portable';
use integer;

my %SIZES = (b => 1, h => 2, s => 4, w => 4, d => 8, x => 8, q => 16);
my $ATOMIC = qr/^(?:cas|swp|(?:ld|st)(?:add|clr|eor|set|[su]max|[su]min))/;
my $GENERAL = qr/^(?:[wx]\d+|w?sp)$/;
my $WRITES_NONE = qr/^(?:c?cm[pn]p?|tst|[ct]bn?z|br(?:a[ab]z?)?|ret|rmif|setf\d+|cterm..|wf[ei]t)$/;

# The DWARF number of a general register, and otherwise nothing.
sub number_of {
	return map { !/$GENERAL/ ? () : /(\d+)/ ? $1 : 31 } @_;
}

sub number {
	my ($sign, $digits) = $_[0] =~ /^#?(-?)(\w+)$/ or die "no number: $_[0]";
	return ($sign ? -1 : 1) * ($digits =~ /^0x/ ? hex $digits : $digits);
}

# The bytes of a list such as {v0.16b-v3.16b}, or {v0.s, v1.s}[1].
sub width_of_list {
	my ($name, $list) = @_;
	my @numbers = $list =~ /v(\d+)/g;
	my ($lanes, $size) = $list =~ /\.(\d*)(\w)/;
	my $count = $list =~ /-/ ? ($numbers[1] - $numbers[0] & 31) + 1 : @numbers;
	return $count * $SIZES{$size} * ($name =~ /r$/ ? 1 : $lanes || 1);
}

sub width_of {
	my ($name, @data) = @_;
	return width_of_list($name, $data[0]) if $data[0] =~ /^\{/;
	return $name eq 'stz2g' ? 32 : 16 if $name =~ /^stz2?g$/;
	return $name =~ /^ldp/ ? 8 : 4 if $name =~ /sw$/;
	return $SIZES{$1} if $name =~ /([bh])$/;
	return $SIZES{ substr $data[-1], 0, 1 } * ($name =~ /^casp|^(ld|st)(n|g|[al]?x)?p$/ ? 2 : 1);
}

sub loaded_registers {
	my ($name, @data) = @_;
	return @data[0, 1] if $name =~ /^casp/;
	return $data[0] if $name =~ /^(cas|stl?x)/;
	return $data[1] // () if $name =~ $ATOMIC;
	return $name =~ /^ld/ ? @data : ();
}

sub add_transfer {
	my ($it, $data, $place, $after) = @_;
	my $name = $it->{name};
	my ($inside, $steps_first) = $place =~ /^\[(.*)\](!?)$/;
	my ($base, $term, $extension) = split /, /, $inside // '';
	my $is_untold = $it->{text} =~ /\b[zp]\d|\bza|\bzt0/ || $name =~ /^(ldra[ab]|(ld|st)64b.*)$/;

	$it->{loaded} = [number_of(loaded_registers($name, @$data))];
	$it->{step} = $steps_first ? $term // '#0' : $after // '#0';
	push @{ $it->{written} }, @{ $it->{loaded} };
	push @{ $it->{written} }, number_of($base) if $it->{step} ne '#0' || $steps_first && $name =~ /^ldra/;
	return if $name =~ /^(prf|ldgm?$|st2?g$|stgm$)/;
	$it->{op} = $name =~ /^st/ || $name =~ $ATOMIC ? 'store' : 'load';
	$it->{is_locked} = $name =~ $ATOMIC || $name =~ /^(lda?|stl?)x/ ? 1 : 0;
	return if $is_untold;
	$it->{width} = $name eq 'stzgm' ? 0 : width_of($name, @$data);
	return $it->{literal} = hex $place if !defined $inside;
	$it->{base} = $base;
	$it->{ $term =~ /^#/ ? 'offset' : 'index' } = $term if defined $term;
	@$it{qw(extension shift)} = ($extension // '') =~ /^(\w*) ?#?(\d*)/;
}

# Returns the name, the registers that it writes, and any target. For an access, op is "load" or
# "store", and width is missing if the general registers cannot tell where it goes.
sub parse {
	my ($text) = @_;
	$text =~ s/\s*(<.*>|\/\/.*)//g;
	my ($name, $rest) = $text =~ /^(\S+)\s*(.*?)\s*$/;
	my @operands = $rest =~ /((?:\[[^\]]*\]|\{[^}]*\}|[^,\[{ ] *)+)/g;
	my ($at) = grep { $operands[$_] =~ /^\[/ } 0 .. $#operands;
	my $it = { text => "$name $rest" =~ s/ $//r, name => $name, written => [], loaded => [] };

	$at //= 1 if $name =~ /^(ldr|ldrsw|prfm)$/;
	if ($name =~ /^(cpy|set)\w*$/ && defined $at) {
		$it->{op} = 'store';
		$it->{written} = [number_of($rest =~ /(\w+)\]?!/g)];
	} elsif (defined $at && $name ne 'adr') {
		add_transfer($it, [@operands[0 .. $at - 1]], @operands[$at, $at + 1]);
	} elsif ($it->{text} =~ /^dc g?zva, (\w+)/) {
		@$it{qw(op width base)} = ('store', 0, $1);
	} elsif ($name =~ /^(b|bl|bc?\.\w+|[ct]bn?z)$/) {
		$it->{target} = hex $operands[-1];
	} elsif ($name eq 'svc' || $name =~ /^(pac|aut|xpac)\w+$/ && !@operands) {
		$it->{written} = [$name eq 'svc' ? 0 : $name =~ /1716/ ? 17 : 30];
	} elsif ($name !~ $WRITES_NONE && $name !~ /^blr/) {
		$it->{written} = [number_of($operands[0] // ())];
	}
	return $it;
}

sub value_of {
	my ($operand, $registers) = @_;
	return 0 if !defined $operand || $operand =~ /zr$/;
	return $operand =~ /^#/ ? number($operand) : $registers->[(number_of($operand))[0]];
}

sub untagged {
	return $_[0] << 8 >> 8;
}

# The address that an instruction uses, given the registers as it starts. It is 0 if they cannot tell.
sub address_of {
	my ($it, $registers) = @_;
	return $it->{literal} // 0 if !defined $it->{base};
	my $index = value_of($it->{index}, $registers);
	$index &= 0xffffffff if ($it->{extension} // '') eq 'uxtw';
	$index = $index << 32 >> 32 if ($it->{extension} // '') eq 'sxtw';
	return untagged(value_of($it->{base}, $registers) + value_of($it->{offset}, $registers) +
		($index << ($it->{shift} || 0)));
}

# Whether a claim is true of the instruction at $ip. It is "none", or "OP IP ADDRESS BASE WIDTH LOCKED".
sub is_true_of {
	my ($claim, $it, $ip, $registers) = @_;
	return !$it->{op} if $claim eq 'none';
	my ($op, $claimed_ip, $address, $base, $width, $is_locked) = split / /, $claim;
	return $op eq ($it->{op} // '') && hex $claimed_ip == $ip && $is_locked == ($it->{is_locked} // 0) &&
		(!$width || $width == ($it->{width} // 8)) &&
		(!hex $address || hex $address == address_of($it, $registers)) &&
		(!hex $base || hex $base == untagged(value_of($it->{base}, $registers)));
}

1;
