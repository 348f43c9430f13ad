COMMON_OBJECTS += $(BUILD)/obj/common/report/plot/flame-script.o

$(BUILD)/obj/common/report/plot/flame-script.o: common/report/plot/flame-script.S \
	common/report/plot/flame.js $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) -c -o $@ $<
