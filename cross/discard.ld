/* Nothing in the agent unwinds the stack. */
OVERWRITE_SECTIONS { /DISCARD/ : { *(.eh_frame) } }
