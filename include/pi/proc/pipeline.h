/* The pipeline that we are a stage of: how we came by our stdin, and who the other stages are. */
#pragma once

#include <pi/base/hash.h>
#include <pi/proc/proc.h>

enum stdin_origin {
	STDIN_INHERITED,  /* from a shell that has it too, or from a parent that cannot be asked */
	STDIN_WRAPPED,	  /* from a program that has it too, such as sudo or timeout */
	STDIN_OF_SESSION, /* from what starts sessions, as cron and sshd do */
	STDIN_FED,	  /* it is ours alone, and an earlier stage may have yet to write to it */
	STDIN_LEFT,	  /* it is ours alone, and all that it will ever hold is in it */
};

enum stdin_origin stdin_origin(void);

/*
 * Adds to @stages, by pid, this process and the other stages of its pipeline. Those include the
 * programs that it was run through, such as sudo, and whatever later stages have started. With
 * @with_shells, it adds the shells whose own command line holds the pipeline.
 */
void pipeline_find_stages(struct idmap *stages, bool with_shells);

/*
 * Whether the process has its descriptor @fd open for @access, which is S_IRUSR or S_IWUSR. If so,
 * @link is left holding the text of its link in /proc.
 */
bool process_has_descriptor(struct process *process, int fd, mode_t access, struct buf *link);
/* Whether the process holds one of @pipes, which are texts of links in /proc, open for @access. */
bool process_holds_pipe(struct process *process, const struct dict *pipes, mode_t access);
