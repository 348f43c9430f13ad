# Names without parameters and template arguments.

load ../helpers

# Prints what a terminal shows for each name.
shown() {
	printf '%s\n' sym "$@" >names
	script -qec 'stty cols 200; pi-top --batch sym -H -o sym -s sym <names' /dev/null </dev/null | tr -d '\r'
}

@test "a terminal shortens C++ and Rust names, and leaves all others whole" {
	while IFS='|' read -r long short; do
		assert_equal "$(shown "$long")" "${short:-$long}"
	done <<-'END'
		std::vector<int, std::allocator<int> >::push_back(int const&)|std::vector::push_back
		unsigned long shop::sum<long>(long*, long (*)(int)) const [clone .cold]|shop::sum [clone .cold]
		(anonymous namespace)::Less::operator()(int, int) const|(anonymous namespace)::Less::operator()
		bool std::operator< <char>(A<char> const&, B const&)|std::operator<
		Stream::operator<<(int)|Stream::operator<<
		Pointer<T>::operator->() const|Pointer::operator->
		Sum::operator+=(Sum const&)|Sum::operator+=
		operator new[](unsigned long)|operator new[]
		main::{lambda(int)#1}::operator()(int) const|main::{lambda#1}::operator()
		<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop|<alloc::vec::Vec as core::ops::drop::Drop>::drop
		core::iter::<impl Iterator for Range<A>>::next|core::iter::<impl Iterator for Range>::next
		core::ptr::drop_in_place::<fn(u8) -> u8>|core::ptr::drop_in_place
		std::_List_node<Order>._M_storage.price|std::_List_node._M_storage.price
		(u64, Box<Order>).__1|(u64, Box).__1
		main.(*Server).serve
		Shape.(tag)
		broken<name
	END
}

@test "--short shortens names in rows, and a pipe or --format table keeps them whole" {
	g++ -g -O2 -Wl,--build-id -o program "$STAGE/tests/fixtures/sym/classes.cc"
	location=$(location_of program _ZN4shop4Till3addEi)
	rows 'loc|stack|data' "$location|$location;$location|$(location_of program _ZN4shop5shelfE)" >input
	run -0 pi-sym -H --short -o sym,stack,data_type <input
	assert_rows 'shop::Till::add|shop::Till::add;shop::Till::add|shop::Shelf'
	run -0 pi-sym -H -o sym,data_type <input
	assert_rows 'shop::Till::add(int)|shop::Shelf<shop::Counted>'
	run -0 script -qec 'pi-sym -H -o sym --format table <input' /dev/null
	assert_output --partial 'shop::Till::add(int)'
}

@test "a flame graph's box has the short name, and its tooltip the whole" {
	echo 'main;Queue<int>::push(int) 5' | pi-plot flame >flame.svg
	assert_equal "$(xmllint --xpath 'string(//*[@id="frames"]/*[3]/*[name()="text"])' flame.svg)" Queue::push
	run -0 xmllint --xpath 'string(//*[@id="frames"]/*[3]/*[name()="title"])' flame.svg
	assert_line -n 0 'Queue<int>::push(int)'
}
