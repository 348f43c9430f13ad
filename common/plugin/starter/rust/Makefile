RUSTC ?= rustc

plugin.so: plugin.rs procinspect.rs
	$(RUSTC) --edition 2021 -O --crate-type cdylib -C panic=abort -o $@ plugin.rs
