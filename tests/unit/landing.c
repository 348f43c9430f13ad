/* What is made of a trial of the timer, for the results that one machine cannot all give. */
#include <pi/source/memory/landing.h>

#include "unit.h"

#define TRIAL(on, after, in_loop) (&(struct landing_trial){ 0, on, after, in_loop })

TEST(it_takes_most_of_enough_interrupts)
{
	assert_int_equal(landing_shown(TRIAL(25, 23, 48)), LANDING_ON);
	assert_int_equal(landing_shown(TRIAL(2, 25, 48)), LANDING_AFTER);
	assert_int_equal(landing_shown(TRIAL(24, 24, 48)), LANDING_AUTO);
	assert_int_equal(landing_shown(TRIAL(0, 20, 48)), LANDING_AUTO);
	assert_int_equal(landing_shown(TRIAL(0, 7, 7)), LANDING_AUTO);
}

TEST(only_the_other_landing_is_refused)
{
	struct refusal on = landing_refusal(TRIAL(1, 45, 48), LANDING_ON);
	struct refusal after = landing_refusal(TRIAL(1, 45, 48), LANDING_AFTER);

	assert_false(is_refused(&after));
	assert_string_equal(on.cause, "of the interrupts in a loop, 1 landed on its slow load, "
				      "45 just after it and 2 elsewhere");
	assert_string_equal(on.remedy, "none is needed: pi-ibs goes by --landing after");
}

TEST(a_landing_that_was_asked_for_is_kept)
{
	assert_int_equal(landing_choose(LANDING_ON), LANDING_ON);
	assert_int_equal(landing_choose(LANDING_AFTER), LANDING_AFTER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_takes_most_of_enough_interrupts),
		cmocka_unit_test(only_the_other_landing_is_refused),
		cmocka_unit_test(a_landing_that_was_asked_for_is_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
