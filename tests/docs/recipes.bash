# Takes a recipe from procinspect-cookbook(7) by its question, for a test that stages the trouble
# and checks the answer. Such a recipe has the comment "needs staging" in the page.

# recipe QUESTION: prints the commands under that question.
recipe() {
	QUESTION=".It Sy \"$1\"" awk '/^\.It/ { is_wanted = $0 == ENVIRON["QUESTION"] } /^\.Ed/ { is_code = 0 }
		is_wanted && is_code { gsub(/\\e/, "\\"); print; found = 1 } /^\.Bd/ { is_code = 1 }
		END { exit !found }' "$STAGE/man/procinspect-cookbook.7" || fail "the cookbook does not ask: $1"
}

# follow_recipe QUESTION: runs its commands. Export the variables that they use, as in:
# port=$PORT run -0 follow_recipe 'Who has this port?'
follow_recipe() {
	local commands
	commands=$(recipe "$1") || return
	bash -e -c "$commands" </dev/null
}
