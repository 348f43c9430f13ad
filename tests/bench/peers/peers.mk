# The peers that are libraries, each with a few lines to drive it.
PEERS := $(BUILD)/tests/gimli-peer $(BUILD)/tests/libdw-peer

# From Debian's crates, and in a copy, since cargo writes beside the source.
$(BUILD)/tests/gimli-peer: tests/bench/peers/Cargo.toml tests/bench/peers/gimli.rs | $(filter setup,$(MAKECMDGOALS))
	@mkdir -p $(@D) $(BUILD)/gimli && cp $^ $(BUILD)/gimli
	cd $(BUILD)/gimli && PATH=/usr/bin:$$PATH CARGO_HOME=$$PWD/home cargo build -q --release --offline \
		--config 'source.crates-io.replace-with="debian"' \
		--config 'source.debian.directory="/usr/share/cargo/registry"'
	cp $(BUILD)/gimli/target/release/gimli-peer $@

$(BUILD)/tests/libdw-peer: $(BUILD)/obj/tests/bench/peers/libdw.o $(COMMON_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) $(LDLIBS)
