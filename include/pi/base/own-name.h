/* A name for a child of ours that does not exec, so that pkill and killall tell it from us. */
#pragma once

/* Makes @name this process's command name and command line. That destroys argv and environ. */
void take_own_name(const char *name);
